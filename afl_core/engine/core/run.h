// One run of the program, as the feedback and an observer see it.
#ifndef LEOFUZZ_RUN_H
#define LEOFUZZ_RUN_H

#include "api.h"
#include "mutators.h"
#include "results.h"

// Most runs get a small allowance of fuel and time, so that slow inputs cannot take over. One that
// is cut short may be run again with the next allowance; the last is the user's whole time limit.
enum { LF_USUAL_ALLOWANCE = 0, LF_FULL_ALLOWANCE = 3 };

// Where the inputs in a batch came from, and how they are run.
struct lf_run_config {
  enum lf_origin origin;
  int32_t parent;
  uint64_t parent_cost; // if not that of the seed `parent`
  unsigned allowance;
  bool forked;         // even if the campaign runs in-process
  bool had_news;       // when it was cut short
  bool always_keep;    // see LF_IMPORT_READ_BACK
  bool expects_crash;  // so only a run that crashes can keep a path
  bool skips_feedback; // keep and report nothing
};

struct lf_run {
  const struct lf_run_config *config;
  struct lf_bytes input;
  struct lf_result result;
  bool has_maps; // else they are a later run's, and this one had no news
};

static inline bool lf_ends_as_expected(const struct lf_run_config *config, uint32_t outcome) {
  return config->expects_crash ? outcome == LF_CRASHED : lf_ran_to_end(outcome);
}

// Whether it ran out of fuel or time, and could have had more.
static inline bool lf_was_cut_short(const struct lf_run *run) {
  return lf_ending_of(run->result.outcome) == LF_ENDED_EARLY &&
         run->result.outcome != LF_OUT_OF_MEMORY && run->config->allowance < LF_FULL_ALLOWANCE;
}

// A run's cost with the work around it, which was measured at about 10 microseconds.
static inline uint64_t lf_full_cost(const struct lf_result *result) { return result->cost + 20000; }

#endif
