#include "self_check.h"

#include <stdlib.h>

#include "novelty.h"

// Guesses.
enum {
  FIRST_INTERVAL = 1000,
  LONGEST_INTERVAL = 32000,
  SAMPLED_SEEDS = 4,
  FORKED_RUNS = 32,    // that must agree before a difference is blamed on the executor
  MOST_MISMATCHES = 2, // checks in a row
  MOST_FALSE_CRASHES = 3,
};

struct sample {
  uint32_t seed;
  uint32_t outcome;
  uint8_t *buckets;
};

static uint32_t run_seed(struct lf_runner *runner, uint32_t seed, bool forked) {
  const struct lf_run_config config = {
      .parent = (int32_t)seed, .forked = forked, .skips_feedback = true};
  return lf_runner_run(runner, &config, lf_bytes_of(lf_corpus_seed(&runner->state->corpus, seed)))
      .outcome;
}

// Whether the in-process run did something that no forked run does. An edge on which forked runs
// differ among themselves, with the time of day say, proves nothing.
static bool differs_from_forked(struct lf_runner *runner, const struct sample *sample) {
  const struct lf_coverage *coverage = &runner->state->coverage;
  bool *explained = lf_zeroed(coverage->edge_count);
  uint8_t *first = NULL;
  bool differs = true, outcome_differs = true;
  for (unsigned run = 0; run < FORKED_RUNS && differs; run++) {
    const uint32_t outcome = run_seed(runner, sample->seed, true);
    first = first ? first : lf_coverage_buckets(coverage);
    outcome_differs &= outcome != sample->outcome;
    differs = outcome_differs;
    for (uint32_t edge = 0; edge < coverage->edge_count; edge++) {
      const uint8_t bucket = lf_bucket(coverage->run->edges[edge]);
      explained[edge] |= bucket == sample->buckets[edge] || bucket != first[edge];
      differs |= !explained[edge];
    }
    differs &= outcome != LF_NO_OUTCOME && outcome != LF_OUT_OF_TIME;
  }
  free(first);
  free(explained);
  return differs;
}

// The in-process runs come first, while the worker still has its history. Forking then replaces
// it, which is wanted now and then anyway.
static bool finds_mismatch(struct lf_runner *runner) {
  struct sample samples[SAMPLED_SEEDS];
  for (struct sample *sample = samples; sample < samples + SAMPLED_SEEDS; sample++) {
    sample->seed = lf_random_below(&runner->state->random, runner->state->corpus.count);
    sample->outcome = run_seed(runner, sample->seed, false);
    sample->buckets = lf_coverage_buckets(&runner->state->coverage);
  }
  bool mismatch = false;
  for (struct sample *sample = samples; sample < samples + SAMPLED_SEEDS; sample++) {
    mismatch =
        mismatch || (sample->outcome != LF_OUT_OF_TIME && differs_from_forked(runner, sample));
    free(sample->buckets);
  }
  return mismatch;
}

static void check_paths(struct lf_self_check *check, struct lf_runner *runner) {
  check->mismatches = finds_mismatch(runner) ? check->mismatches + 1 : 0;
  if (check->mismatches >= MOST_MISMATCHES)
    lf_fall_back(runner->state, LF_FALLBACK_MISMATCH);
  // After one mismatch, the next worker grows as old as this one did.
  if (check->mismatches == 0)
    check->interval = lf_clamp(2 * check->interval, FIRST_INTERVAL, LONGEST_INTERVAL);
  check->due_at_execs = runner->state->stats.execs + check->interval;
  runner->resets = (struct lf_reset_counts){0};
}

static bool crashes_only_in_process(struct lf_runner *runner, const struct lf_event *event) {
  const struct lf_run_config config = {
      .parent = -1, .allowance = LF_FULL_ALLOWANCE, .forked = true, .skips_feedback = true};
  const struct lf_bytes input = {event->data, event->length};
  return event->kind == LF_EVENT_CRASH &&
         lf_ran_to_end(lf_runner_run(runner, &config, input).outcome);
}

static void check_crashes(struct lf_self_check *check, struct lf_runner *runner) {
  const struct lf_events *events = &runner->state->events;
  const size_t first = lf_max(check->checked_events, events->freed_count) - events->freed_count;
  for (size_t index = first; index < events->count; index++)
    if (crashes_only_in_process(runner, &events->items[index]) &&
        ++check->false_crashes >= MOST_FALSE_CRASHES)
      lf_fall_back(runner->state, LF_FALLBACK_FALSE_CRASHES);
  check->checked_events = events->freed_count + events->count;
}

static bool can_check(const struct lf_state *state) {
  return state->stats.in_process && state->corpus.count > 0 && !state->stats.stopped;
}

void lf_self_check_now(struct lf_self_check *check, struct lf_runner *runner) {
  for (unsigned round = 0; round < MOST_MISMATCHES && can_check(runner->state); round++)
    check_paths(check, runner);
}

void lf_self_check_if_due(struct lf_self_check *check, struct lf_runner *runner) {
  const struct lf_state *state = runner->state;
  if (can_check(state))
    check_crashes(check, runner);
  if (can_check(state) && check->due_at_execs && state->stats.execs >= check->due_at_execs)
    check_paths(check, runner);
}
