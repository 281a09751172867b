// What other stages use of comparison feedback.
#ifndef LEOFUZZ_COMPARE_H
#define LEOFUZZ_COMPARE_H

#include "stage.h"

// lf_engine_try_edits, without the upkeep.
void lf_try_edits(struct lf_engine *engine, uint32_t runs);

#endif
