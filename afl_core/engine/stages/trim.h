// Trimming: remove ever smaller blocks from an input, while it stays as good.
#ifndef LEOFUZZ_TRIM_H
#define LEOFUZZ_TRIM_H

#include "stage.h"

// Runs an input, and says whether it will do.
typedef bool (*lf_trim_test)(void *context, struct lf_bytes shorter);

// Cuts the input in place, in about 64 runs at most. True if it is shorter now.
bool lf_trim(struct lf_bytes *input, lf_trim_test will_do, void *context);

#endif
