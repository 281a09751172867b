// What other stages need of pursuit.
#ifndef LEOFUZZ_PURSUIT_H
#define LEOFUZZ_PURSUIT_H

#include "stage.h"

// The lf_signal bits that the settings leave on.
uint32_t lf_pursuit_signals(const struct lf_engine *engine);

#endif
