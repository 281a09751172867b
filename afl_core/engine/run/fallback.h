// Falling back from in-process runs on forked ones.
#ifndef LEOFUZZ_FALLBACK_H
#define LEOFUZZ_FALLBACK_H

#include "core/state.h"

struct lf_reset_counts {
  uint64_t runs, failures[LF_RESET_FAILURES];
};

// Records the first reason, and acts on it unless the user chose the executor.
void lf_fall_back(struct lf_state *state, enum lf_fallback reason);
// Counts an in-process run, and falls back if too many could not be undone.
void lf_fallback_count_reset(struct lf_state *state, struct lf_reset_counts *counts,
                             uint32_t failure);

#endif
