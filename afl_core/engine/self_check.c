// Watches for state that survives an in-process run, and falls back on forking if there is any.
#include <stdlib.h>

#include "engine.h"
#include "novelty.h"

// Guesses.
enum {
  FIRST_INTERVAL = 1000,
  LONGEST_INTERVAL = 32000,
  SAMPLED_SEEDS = 4,
  FORKED_WITNESSES = 12, // runs that must agree before a difference is blamed on the executor
  MOST_MISMATCHES = 2,   // checks in a row
  MOST_FALSE_CRASHES = 3,
  TAINTED_RUNS_NOTICED = 4,
  TAINTED_SHARE_DIVISOR = 4, // a tainted run costs a fork, so a few of them do no harm
};

static void object(struct lf_engine *engine, enum lf_fallback reason) {
  if (engine->stats.objection == LF_NO_FALLBACK)
    engine->stats.objection = reason;
  if (engine->settings.executor == LF_EXECUTOR_AUTO)
    engine->stats.in_process = false;
}

void lf_self_check_note(struct lf_engine *engine, const struct lf_result *result) {
  static const enum lf_fallback reasons[LF_TAINTS] = {
      [LF_TAINT_THREADS] = LF_FALLBACK_THREADS,
      [LF_TAINT_FORK] = LF_FALLBACK_FORK,
      [LF_TAINT_LIBRARY] = LF_FALLBACK_LIBRARY,
      [LF_TAINT_PROCESS] = LF_FALLBACK_PROCESS,
  };
  struct lf_self_check *check = &engine->self_check;
  check->runs++;
  if (result->taint == LF_CLEAN || result->taint >= LF_TAINTS)
    return;
  const uint64_t tainted = ++check->tainted[result->taint];
  if (tainted >= TAINTED_RUNS_NOTICED && tainted * TAINTED_SHARE_DIVISOR > check->runs)
    object(engine, reasons[result->taint]);
}

struct sample {
  uint32_t seed;
  uint32_t outcome;
  uint8_t *buckets;
};

static uint32_t look(struct lf_engine *engine, uint32_t seed, bool forked) {
  const struct lf_job job = {.parent = (int32_t)seed, .forked = forked, .only_look = true};
  return lf_runner_run(engine, &job, lf_bytes_of(&engine->corpus.entries[seed]->seed)).outcome;
}

// Whether the in-process run did something that no forked run does. An edge on which forked runs
// differ among themselves, with the time of day say, proves nothing.
static bool differs_from_forked(struct lf_engine *engine, const struct sample *sample) {
  const struct lf_coverage *coverage = &engine->coverage;
  bool *explained = lf_zeroed(coverage->edge_count);
  uint8_t *first = NULL;
  bool differs = true, outcome_differs = true;
  for (unsigned run = 0; run < FORKED_WITNESSES && differs; run++) {
    const uint32_t outcome = look(engine, sample->seed, true);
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
static bool finds_mismatch(struct lf_engine *engine) {
  struct sample samples[SAMPLED_SEEDS];
  for (struct sample *sample = samples; sample < samples + SAMPLED_SEEDS; sample++) {
    sample->seed = lf_random_below(&engine->random, engine->corpus.count);
    sample->outcome = look(engine, sample->seed, false);
    sample->buckets = lf_coverage_buckets(&engine->coverage);
  }
  bool mismatch = false;
  for (struct sample *sample = samples; sample < samples + SAMPLED_SEEDS; sample++) {
    mismatch =
        mismatch || (sample->outcome != LF_OUT_OF_TIME && differs_from_forked(engine, sample));
    free(sample->buckets);
  }
  return mismatch;
}

static void check_paths(struct lf_engine *engine) {
  struct lf_self_check *check = &engine->self_check;
  check->mismatches = finds_mismatch(engine) ? check->mismatches + 1 : 0;
  if (check->mismatches >= MOST_MISMATCHES)
    object(engine, LF_FALLBACK_MISMATCH);
  // After one mismatch, the next worker grows as old as this one did.
  if (check->mismatches == 0)
    check->interval = lf_clamp(2 * check->interval, FIRST_INTERVAL, LONGEST_INTERVAL);
  *check = (struct lf_self_check){.due_at_execs = engine->stats.execs + check->interval,
                                  .interval = check->interval,
                                  .mismatches = check->mismatches,
                                  .false_crashes = check->false_crashes};
}

static void check_crashes(struct lf_engine *engine) {
  const struct lf_job job = {
      .parent = -1, .allowance = LF_FULL_ALLOWANCE, .forked = true, .only_look = true};
  for (; engine->events_checked < engine->event_count; engine->events_checked++) {
    const struct lf_event *event = &engine->events[engine->events_checked];
    if (event->kind == LF_EVENT_CRASH &&
        lf_ran_to_end(
            lf_runner_run(engine, &job, (struct lf_bytes){event->data, event->length}).outcome) &&
        ++engine->self_check.false_crashes >= MOST_FALSE_CRASHES)
      object(engine, LF_FALLBACK_FALSE_CRASHES);
  }
}

static bool is_on_trial(const struct lf_engine *engine) {
  return engine->stats.in_process && engine->corpus.count > 0 && !engine->stats.stopped;
}

void lf_self_check_if_due(struct lf_engine *engine) {
  if (is_on_trial(engine))
    check_crashes(engine);
  if (is_on_trial(engine) && engine->stats.execs >= engine->self_check.due_at_execs)
    check_paths(engine);
}

void lf_engine_check_executor(struct lf_engine *engine) {
  for (unsigned round = 0; round < MOST_MISMATCHES && is_on_trial(engine); round++)
    check_paths(engine);
  lf_engine_catch_up(engine);
}
