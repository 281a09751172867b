// Trims a pursuit's seed down to what its records need, whatever becomes of its path.
//
// Mutation then falls on the bytes that matter to the target, and the runs are cheaper.
#ifndef LEOFUZZ_PURSUIT_TRIM_H
#define LEOFUZZ_PURSUIT_TRIM_H

#include "pursuit_seeds.h"

// It holds a record, and has grown much since it or an ancestor was last trimmed.
bool lf_pursuit_trim_is_due(const struct lf_pursuit_seed *seed);
// The step must be in focus. A shorter input takes over the seed's records.
void lf_pursuit_trim(struct lf_engine *engine, struct lf_pursuit_seeds *seeds,
                     struct lf_pursuit_seed *seed);

#endif
