// Mutators of whole records. A record is a span, its field, and the bytes up to the next like it.
#ifndef LEOFUZZ_RECORDS_H
#define LEOFUZZ_RECORDS_H

#include "layout.h"

enum { LF_LONGEST_RECORD = 1 << 14 }; // that an edit writes

struct lf_record_edit {
  struct lf_mutation *mutation;
  struct lf_layout *layout;
  const struct lf_layout *partner_layout; // of the mutation's partner
  uint8_t scratch[LF_LONGEST_RECORD];
};

// Applies one. False if it did not suit.
bool lf_mutate_record(struct lf_record_edit *edit);

#endif
