// Decides what a run is worth: a place in the queue, an event, or nothing.
#ifndef LEOFUZZ_FEEDBACK_H
#define LEOFUZZ_FEEDBACK_H

#include "run.h"
#include "state.h"

struct lf_feedback {
  struct lf_state *state;
  struct lf_table crash_counts; // by signature: how many so far
  struct lf_table next_reports; // by signature: the count at which to report it again
  struct lf_table near_misses;  // by signature: how many of its details have been reported
  struct lf_table details;      // of those, by signature and detail
  struct lf_table path_runs;    // for the seeds' paths only
};

// True if this run of the input, or an earlier one that was cut short, had new coverage.
bool lf_feedback_evaluate(struct lf_feedback *feedback, const struct lf_run *run);
void lf_feedback_mute(struct lf_feedback *feedback, uint64_t signature);
void lf_feedback_unmute(struct lf_feedback *feedback, uint64_t signature);
void lf_feedback_note_near_miss(struct lf_feedback *feedback, uint64_t signature);
uint64_t lf_feedback_path_runs(const struct lf_feedback *feedback, uint64_t path);
void lf_feedback_free(struct lf_feedback *feedback);

#endif
