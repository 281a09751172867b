#include "fallback.h"

// A failed reset costs a fork, so a few of them do no harm. Guesses.
enum { FEWEST_FAILURES = 4, FAILURE_SHARE_DIVISOR = 4 };

void lf_fall_back(struct lf_state *state, enum lf_fallback reason) {
  if (state->stats.fallback_reason == LF_NO_FALLBACK)
    state->stats.fallback_reason = reason;
  if (state->settings.executor == LF_EXECUTOR_AUTO)
    state->stats.in_process = false;
}

void lf_fallback_count_reset(struct lf_state *state, struct lf_reset_counts *counts,
                             uint32_t failure) {
  static const enum lf_fallback reasons[LF_RESET_FAILURES] = {
      [LF_RESET_FAILED_THREADS] = LF_FALLBACK_THREADS,
      [LF_RESET_FAILED_FORK] = LF_FALLBACK_FORK,
      [LF_RESET_FAILED_LIBRARY] = LF_FALLBACK_LIBRARY,
      [LF_RESET_FAILED_PROCESS] = LF_FALLBACK_PROCESS,
  };
  counts->runs++;
  if (failure == LF_RESET_OK || failure >= LF_RESET_FAILURES)
    return;
  const uint64_t failures = ++counts->failures[failure];
  if (failures >= FEWEST_FAILURES && failures * FAILURE_SHARE_DIVISOR > counts->runs)
    lf_fall_back(state, reasons[failure]);
}
