// From a logged comparison to the edits that might turn it: find one operand in the input, and
// write the other in its place.
#ifndef LEOFUZZ_REPLACEMENTS_H
#define LEOFUZZ_REPLACEMENTS_H

#include "core/support.h"
#include "mutators.h"
#include "results.h"

enum { LF_MOST_LENGTH_BYTES = 4 }; // of a length that is stored before a string

struct lf_replacement {
  uint32_t offset;
  uint8_t old_length, length;
  uint8_t bytes[LF_MOST_LENGTH_BYTES + LF_OPERAND_BYTES];
  uint32_t places; // in how many places the operand was found; fewer is more telling
};

// Two inputs of one length that take the same path. The second has random bytes wherever that
// was possible, so an operand that is found in both at one offset very likely comes from there.
struct lf_coloured_pair {
  const uint8_t *plain, *coloured;
  uint32_t length;
};

typedef void (*lf_replacement_sink)(void *context, const struct lf_replacement *replacement);

// `coloured` is the same comparison in the coloured input's run.
void lf_find_replacements(const struct lf_coloured_pair *inputs, const struct lf_comparison *plain,
                          const struct lf_comparison *coloured, struct lf_random *random,
                          lf_replacement_sink sink, void *context);

#endif
