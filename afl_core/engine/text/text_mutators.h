// Mutators that keep a text's brackets paired and its words whole.
#ifndef LEOFUZZ_TEXT_MUTATORS_H
#define LEOFUZZ_TEXT_MUTATORS_H

#include "api.h"
#include "edit.h"

struct lf_text_mutator {
  const char *name;
  bool (*apply)(struct lf_edit *); // false, with the input unchanged, if it does not suit it
  enum lf_text_part part;
  uint8_t weight;
};

extern const struct lf_text_mutator lf_text_mutators[];
extern const size_t lf_text_mutator_count;

// Applies one mutator of these parts. `own` is out of date afterwards. False if none suited.
bool lf_mutate_text(struct lf_edit *edit, uint32_t parts);

#endif
