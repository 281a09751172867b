// Watches for state that survives an in-process run, and falls back on forking if there is any.
#ifndef LEOFUZZ_SELF_CHECK_H
#define LEOFUZZ_SELF_CHECK_H

#include "run/runner.h"

struct lf_self_check {
  uint64_t due_at_execs, interval; // 0 before the first check of paths, which the caller asks for
  uint64_t checked_events;         // since the engine's start
  unsigned mismatches, false_crashes;
};

void lf_self_check_now(struct lf_self_check *check, struct lf_runner *runner);
void lf_self_check_if_due(struct lf_self_check *check, struct lf_runner *runner);

#endif
