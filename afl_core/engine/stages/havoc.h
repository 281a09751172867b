// The havoc stage: random stacks of mutators, in batches.
#ifndef LEOFUZZ_HAVOC_H
#define LEOFUZZ_HAVOC_H

#include "stage.h"

// An input that havoc works on.
struct lf_parent {
  struct lf_bytes input;
  int32_t seed; // itself, or its nearest ancestor in the queue
  uint64_t cost;
  struct lf_bytes partner; // for splicing, beside the queue's seeds; or empty
};

// Runs one batch of at most `runs` mutants, and returns how many.
uint32_t lf_havoc_batch(struct lf_engine *engine, enum lf_origin origin,
                        const struct lf_parent *parent, uint32_t runs);

#endif
