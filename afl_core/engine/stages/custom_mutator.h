// Has a harness's own mutator fill a batch.
#ifndef LEOFUZZ_CUSTOM_MUTATOR_H
#define LEOFUZZ_CUSTOM_MUTATOR_H

#include "run/runner.h"

// Adds up to `runs` inputs to the empty batch, and returns how many: 0 if it is havoc's to fill.
uint32_t lf_custom_fill_batch(struct lf_runner *runner, struct lf_bytes parent, uint32_t runs);

#endif
