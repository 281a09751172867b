// A program that reads into a zeroed buffer also uses bytes past the input's end. Adding such
// zeros, if that leaves the path alone, lets comparison feedback and the solver change them too.
#ifndef LEOFUZZ_PADDING_H
#define LEOFUZZ_PADDING_H

#include "stage.h"

// A copy for the caller to free, with as many zeros added as keep it on `path`.
struct lf_bytes lf_pad(struct lf_engine *engine, const struct lf_run_config *config,
                       struct lf_bytes input, uint64_t path);

#endif
