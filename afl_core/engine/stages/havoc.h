// The havoc stage: random stacks of mutators, in batches.
#ifndef LEOFUZZ_HAVOC_H
#define LEOFUZZ_HAVOC_H

#include "parent.h"

// Runs one batch of at most `runs` mutants, and returns how many.
uint32_t lf_havoc_batch(struct lf_engine *engine, enum lf_origin origin,
                        const struct lf_parent *parent, uint32_t runs);

#endif
