// Runs batches within the campaign's budget, and hands each result to the feedback.
#ifndef LEOFUZZ_RUNNER_H
#define LEOFUZZ_RUNNER_H

#include "core/feedback.h"
#include "exec/batch.h"
#include "fallback.h"
#include "retries.h"
#include "warm_start.h"

// Is shown each counted run, after the feedback. It may start no run itself.
struct lf_observer {
  void (*on_run)(void *context, const struct lf_run *run);
  void *context;
};

struct lf_runner {
  struct lf_state *state;
  struct lf_feedback *feedback;
  struct lf_observer observer; // or none
  struct lf_server fuzzed, comparing;
  struct lf_batch batch; // for `fuzzed`
  struct lf_allowance usual_allowance;
  struct lf_retries retries;
  struct lf_reset_counts resets;
  struct lf_warm_start warm_start;
  uint64_t exec_budget;
  enum lf_exec_status status; // once stopped by stop_fd or failed, it stays so
  const char *error;
};

// Starts the fuzzed program. If that fails the runner is stopped, and must still be closed.
void lf_runner_open(struct lf_runner *runner, struct lf_state *state, struct lf_feedback *feedback);
void lf_runner_close(struct lf_runner *runner);
void lf_runner_set_budget(struct lf_runner *runner, uint64_t exec_budget, uint64_t deadline_ns);

// See lf_warm_start_is_due. The batch must be empty.
void lf_runner_warm_up_if_due(struct lf_runner *runner, struct lf_bytes input, bool is_import,
                              uint64_t cost);

// Room in the batch for an input; NULL if the batch is full or the budget is spent.
uint8_t *lf_runner_room(struct lf_runner *runner, uint32_t most_bytes);
// Adds the input that was written there.
void lf_runner_add(struct lf_runner *runner, uint32_t length);
// Runs the batch and empties it. False if a stop cut it off, so that some inputs did not run.
bool lf_runner_flush(struct lf_runner *runner, const struct lf_run_config *config);
// The same for one input, whose coverage is then in the maps. LF_NO_OUTCOME if stopped.
struct lf_result lf_runner_run(struct lf_runner *runner, const struct lf_run_config *config,
                               struct lf_bytes input);
// Whether an input ends as expected, on this path; see lf_coverage_path.
bool lf_runner_keeps_path(struct lf_runner *runner, const struct lf_run_config *config,
                          struct lf_bytes input, uint64_t path);

// Runs a batch of one input with the user's time limit, outside the budget and with no feedback.
// False if it did not run. The caller clears the batch.
bool lf_runner_run_uncounted(struct lf_runner *runner, struct lf_batch *batch, uint64_t fuel);
// Likewise for one input, from a cold start or a warm one. Returns its outcome.
uint32_t lf_runner_run_for_check(struct lf_runner *runner, struct lf_bytes input, bool is_cold);
// Likewise in the program that logs comparisons. The log is valid until the next call; NULL if
// stopped.
const struct lf_comparison *lf_runner_log_comparisons(struct lf_runner *runner,
                                                      struct lf_bytes input, uint32_t *count);
// The same with the allowance of a mutant, and its fuel is counted.
const struct lf_comparison *lf_runner_log_briefly(struct lf_runner *runner, struct lf_bytes input,
                                                  uint64_t parent_cost, uint32_t *count);

#endif
