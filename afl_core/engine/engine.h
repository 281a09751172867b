// The engine's state, and what its files offer each other.
#ifndef LEOFUZZ_ENGINE_H
#define LEOFUZZ_ENGINE_H

#include "api.h"
#include "corpus.h"
#include "executor.h"
#include "mutators.h"
#include "support.h"

// Most runs get a small allowance of fuel and time, so that slow inputs cannot take over. One that
// is cut short may be run again with the next allowance; the last is the user's whole time limit.
enum { LF_USUAL_ALLOWANCE = 0, LF_FULL_ALLOWANCE = 3, LF_WAITING_RETRIES = 32 };

// An input that havoc works on.
struct lf_parent {
  struct lf_bytes input;
  int32_t seed; // itself, or its nearest ancestor in the queue
  uint64_t cost;
  struct lf_bytes partner; // for splicing, beside the queue's seeds; or empty
};

// Where the inputs in a batch came from, and how they are run.
struct lf_job {
  enum lf_origin origin;
  int32_t parent;
  uint64_t parent_cost; // if not that of the seed `parent`
  unsigned allowance;
  bool forked;      // even if the campaign runs in-process
  bool had_news;    // when it was cut short
  bool always_keep; // see LF_DOOR_READ_BACK
  bool only_look;   // keep and report nothing
};

struct lf_retry {
  struct lf_bytes input;
  struct lf_job job;
};

struct lf_retries {
  struct lf_retry waiting[LF_WAITING_RETRIES];
  unsigned count;
  int64_t credit; // in fuel
};

struct lf_self_check {
  uint64_t due_at_execs, interval;
  uint64_t runs, tainted[LF_TAINTS];
  unsigned mismatches, false_crashes;
};

// Where the deterministic stages are in a seed.
struct lf_sweep {
  uint32_t id, stage, offset, variant;
  uint8_t integer[4];
  struct lf_table tried;
};

struct lf_engine {
  struct lf_settings settings;
  struct lf_stats stats;
  const char *error;
  uint64_t exec_budget, deadline_ns;
  bool has_ended; // by stop_fd or an error, so for good
  struct lf_random random;
  struct lf_executor fuzzed, comparing;
  struct lf_coverage coverage;
  struct lf_corpus corpus;
  struct lf_dictionary dictionaries[LF_DICTIONARIES];

  uint64_t usual_fuel, usual_time_ns; // from the imported seeds
  struct lf_retries retries[LF_FULL_ALLOWANCE];
  uint32_t calibrated_count, steady_seeds;
  struct lf_self_check self_check;
  struct lf_table crash_counts, crash_reports; // by signature: how many so far; which to report
  struct lf_compare_stage *compare_stage;      // of the last lf_engine_find_edits
  struct lf_memo tried_replacements;
  struct lf_sweep sweep;
  struct lf_table path_runs;    // for the seeds' paths only
  struct lf_pursuit **pursuits; // by probe
  struct lf_pursuit *pursuit;   // whose runs these are, or NULL
  uint32_t pursuit_count;

  struct lf_event *events;
  size_t event_count, events_taken, events_checked;
};

// runner.c
bool lf_runner_ok(struct lf_engine *engine, const struct lf_executor *executor,
                  enum lf_executor_status status);
// Room in the batch for an input; NULL if the batch is full or the budget is spent.
uint8_t *lf_runner_room(struct lf_engine *engine, uint32_t most_bytes);
// Runs and judges the batch, and empties it. Returns the last run's result.
struct lf_result lf_runner_flush(struct lf_engine *engine, const struct lf_job *job);
// The same for one input, whose feedback is then in the maps. LF_NO_OUTCOME if stopped.
struct lf_result lf_runner_run(struct lf_engine *engine, const struct lf_job *job,
                               struct lf_bytes input);
// Whether an input runs to its end on this path; see lf_coverage_path.
bool lf_runner_keeps_path(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input,
                          uint64_t path);

// Runs the executor's one input with the user's time limit, outside the budget and unjudged.
bool lf_runner_run_aside(struct lf_engine *engine, struct lf_executor *executor, uint64_t fuel);

// custom.c
// Adds up to `runs` inputs to the empty batch, and returns how many: 0 if it is ours to fill.
uint32_t lf_custom_fill_batch(struct lf_engine *engine, struct lf_bytes parent, uint32_t runs);

// havoc.c
// Runs one batch of at most `runs` mutants, and returns how many.
uint32_t lf_havoc_batch(struct lf_engine *engine, enum lf_origin origin,
                        const struct lf_parent *parent, uint32_t runs);

// pursuit.c
void lf_pursuit_judge(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input,
                      const struct lf_result *result, bool has_feedback);

// judge.c
// `has_feedback` says whether the maps belong to this run.
void lf_judge(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input,
              const struct lf_result *result, bool has_feedback);
void lf_judge_free(struct lf_engine *engine);

// retries.c
uint64_t lf_retries_fuel(const struct lf_engine *engine, const struct lf_job *job);
uint64_t lf_retries_time_ns(const struct lf_engine *engine, const struct lf_job *job);
void lf_retries_pay(struct lf_engine *engine, const struct lf_job *job,
                    const struct lf_result *result);
void lf_retries_offer(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input);
void lf_retries_run_affordable(struct lf_engine *engine);
void lf_retries_free(struct lf_engine *engine);

// padding.c
// A copy for the caller to free, with as many zeros added as keep it on `path`.
struct lf_bytes lf_pad(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input,
                       uint64_t path);

// compare.c
void lf_compare_free(struct lf_engine *engine);

// self_check.c
void lf_self_check_note(struct lf_engine *engine, const struct lf_result *result);
void lf_self_check_if_due(struct lf_engine *engine);

// engine.c
// Work that needs runs of its own, and so waits for the end of a batch.
void lf_engine_catch_up(struct lf_engine *engine);

static inline struct lf_bytes lf_bytes_of(const struct lf_seed *seed) {
  return (struct lf_bytes){seed->data, seed->length};
}

// A run's cost with the work around it, which was measured at about 10 microseconds.
static inline uint64_t lf_full_cost(const struct lf_result *result) { return result->cost + 20000; }

#endif
