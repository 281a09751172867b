// The engine's life, the door for outside inputs, and calibration.
#include "engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The usual allowance is a multiple of what the imported seeds need. Guesses.
enum {
  LEAST_USUAL_FUEL = 1000000,
  SEED_FUEL_FACTOR = 4,
  LEAST_USUAL_TIME_NS = 30000000,
  SEED_TIME_FACTOR = 5,
};

// After STEADY_SEEDS in a row without a new unstable edge, only some are calibrated. Guesses.
enum { CALIBRATION_RUNS = 3, STEADY_SEEDS = 16, SAMPLING_INTERVAL = 8 };

static void publish_stats(struct lf_engine *engine) {
  engine->stats.edges_found = engine->coverage.edges_found;
  engine->stats.edges_unstable = engine->coverage.edges_unstable;
  engine->stats.seed_count = engine->corpus.count;
  engine->stats.favoured_count = engine->corpus.favoured_count;
}

struct lf_engine *lf_engine_new(const struct lf_settings *settings) {
  struct lf_engine *engine = lf_zeroed(sizeof *engine);
  struct lf_executor *executor = &engine->fuzzed;
  engine->settings = *settings;
  engine->random.counter = lf_mix(0, settings->random_seed);
  engine->stats.in_process = settings->executor != LF_EXECUTOR_FORK;
  engine->exec_budget = engine->deadline_ns = UINT64_MAX;
  engine->usual_fuel = LEAST_USUAL_FUEL;
  engine->usual_time_ns = LEAST_USUAL_TIME_NS;
  engine->self_check.due_at_execs = UINT64_MAX; // the first check is the caller's
  if (!lf_runner_ok(engine, executor,
                    lf_executor_open(executor, &engine->settings, &engine->settings.fuzzed,
                                     &engine->deadline_ns)))
    return engine;
  engine->stats.edge_count = executor->edge_count;
  engine->stats.probe_count = executor->probe_count;
  engine->coverage = (struct lf_coverage){.run = &executor->channel->replies.maps,
                                          .seen = executor->channel->orders.seen,
                                          .edge_count = executor->edge_count,
                                          .probe_count = executor->probe_count,
                                          .unstable = lf_zeroed(executor->edge_count)};
  engine->corpus.best = (struct lf_entry **)lf_zeroed(executor->edge_count * sizeof(void *));
  return engine;
}

void lf_engine_free(struct lf_engine *engine) {
  lf_executor_close(&engine->fuzzed);
  lf_executor_close(&engine->comparing);
  for (int source = 0; source < LF_DICTIONARIES; source++) {
    for (uint32_t index = 0; index < engine->dictionaries[source].count; index++)
      free(engine->dictionaries[source].tokens[index].data);
    free(engine->dictionaries[source].tokens);
  }
  lf_table_free(&engine->crash_counts);
  lf_table_free(&engine->crash_reports);
  free(engine->tried_replacements.marks);
  lf_table_free(&engine->sweep.tried);
  lf_table_free(&engine->path_runs);
  for (uint32_t probe = 0; probe < engine->coverage.probe_count; probe++)
    lf_engine_drop_pursuit(engine, probe);
  free((void *)engine->pursuits);
  lf_compare_free(engine);
  lf_judge_free(engine);
  lf_retries_free(engine);
  lf_corpus_free(&engine->corpus);
  free(engine->coverage.unstable);
  free(engine);
}

void lf_engine_set_budget(struct lf_engine *engine, uint64_t exec_budget, uint64_t deadline_ns) {
  engine->exec_budget = exec_budget;
  engine->deadline_ns = deadline_ns;
  engine->stats.stopped = engine->has_ended || engine->stats.execs >= exec_budget;
}

const char *lf_engine_error(const struct lf_engine *engine) { return engine->error; }

const struct lf_stats *lf_engine_stats(const struct lf_engine *engine) { return &engine->stats; }

const struct lf_seed *lf_engine_seed(const struct lf_engine *engine, uint32_t id) {
  return &engine->corpus.entries[id]->seed;
}

const uint32_t *lf_engine_favoured(const struct lf_engine *engine) {
  return engine->corpus.favoured;
}

void lf_engine_refused_path(const struct lf_engine *engine, char *path, size_t size) {
  const struct lf_channel *channel = engine->fuzzed.channel;
  (void)snprintf(path, size, "%.*s", LF_NAME_BYTES, channel ? channel->replies.refused_path : "");
}

uint64_t lf_engine_path_runs(const struct lf_engine *engine, uint32_t id) {
  const uint64_t *runs = lf_table_find(&engine->path_runs, lf_engine_seed(engine, id)->path);
  return runs ? *runs : 0;
}

void lf_engine_add_token(struct lf_engine *engine, const uint8_t *bytes, uint32_t length,
                         bool from_user) {
  struct lf_dictionary *into =
      &engine->dictionaries[from_user ? LF_USER_TOKENS : LF_PROGRAM_TOKENS];
  LF_APPEND(into->tokens, into->count, ((struct lf_bytes){lf_duplicate(bytes, length), length}));
}

bool lf_engine_choose_favoured(struct lf_engine *engine) {
  bool is_new = lf_corpus_choose_favoured(&engine->corpus, engine->coverage.edge_count);
  publish_stats(engine);
  return is_new;
}

// Finds the edges that vary between runs of one input, which would otherwise flood the queue.
static void calibrate(struct lf_engine *engine, uint32_t id) {
  const struct lf_job job = {.parent = (int32_t)id, .only_look = true};
  const struct lf_bytes input = lf_bytes_of(lf_engine_seed(engine, id));
  uint8_t *first = NULL;
  uint64_t first_path = 0;
  for (unsigned run = 0; run < CALIBRATION_RUNS; run++) {
    if (lf_runner_run(engine, &job, input).outcome != LF_EXITED)
      break;
    if (!first) {
      first = lf_coverage_buckets(&engine->coverage);
      first_path = lf_coverage_path(&engine->coverage);
    } else if (lf_coverage_path(&engine->coverage) != first_path) {
      lf_coverage_mark_unstable(&engine->coverage, first);
    }
  }
  free(first);
}

void lf_engine_catch_up(struct lf_engine *engine) {
  lf_retries_run_affordable(engine);
  lf_self_check_if_due(engine);
  while (engine->calibrated_count < engine->corpus.count) {
    const uint32_t id = engine->calibrated_count, unstable = engine->coverage.edges_unstable;
    if (engine->steady_seeds < STEADY_SEEDS || id % SAMPLING_INTERVAL == 0)
      calibrate(engine, id);
    if (engine->stats.stopped)
      break;
    engine->calibrated_count++;
    engine->steady_seeds =
        unstable == engine->coverage.edges_unstable ? engine->steady_seeds + 1 : 0;
  }
  publish_stats(engine);
}

// The first seed sets the usual allowance, and a cheaper one lowers it. A costly seed's own
// mutants get more in any case.
static void learn_allowance(struct lf_engine *engine, const struct lf_result *result,
                            uint64_t took_ns) {
  const uint64_t fuel = lf_max(LEAST_USUAL_FUEL, SEED_FUEL_FACTOR * result->cost);
  engine->usual_fuel = engine->corpus.count <= 1 ? fuel : lf_min(engine->usual_fuel, fuel);
  engine->usual_time_ns = lf_max(engine->usual_time_ns, SEED_TIME_FACTOR * took_ns);
}

static enum lf_verdict verdict_of(uint32_t outcome) {
  switch (outcome) {
  case LF_NO_OUTCOME:
    return LF_NOT_RUN;
  case LF_EXITED:
  case LF_REJECTED:
    return LF_RAN_WELL;
  case LF_CRASHED:
    return LF_RAN_INTO_CRASH;
  case LF_OUT_OF_MEMORY:
    return LF_RAN_TOO_LARGE;
  default:
    return LF_RAN_TOO_LONG;
  }
}

enum lf_verdict lf_engine_import(struct lf_engine *engine, const uint8_t *data, uint32_t length,
                                 enum lf_door door, int32_t parent) {
  const struct lf_job job = {.origin = LF_FROM_IMPORT,
                             .parent = parent < (int32_t)engine->corpus.count ? parent : -1,
                             .allowance = LF_FULL_ALLOWANCE,
                             .always_keep = door == LF_DOOR_READ_BACK};
  const uint64_t started_ns = lf_now_ns();
  const struct lf_result result =
      lf_runner_run(engine, &job, (struct lf_bytes){(uint8_t *)data, length});
  if (lf_ran_to_end(result.outcome) && door != LF_DOOR_SHARED)
    learn_allowance(engine, &result, lf_now_ns() - started_ns);
  if (job.always_keep) // calibrated when it was found
    engine->calibrated_count = engine->corpus.count;
  lf_engine_catch_up(engine);
  return verdict_of(result.outcome);
}

struct lf_look lf_engine_look(struct lf_engine *engine, const uint8_t *data, uint32_t length,
                              uint64_t fuel) {
  struct lf_executor *executor = &engine->fuzzed;
  uint8_t *room = engine->stats.stopped ? NULL : lf_executor_room(executor, length);
  if (!room)
    return (struct lf_look){.verdict = LF_NOT_RUN};
  memcpy(room, data, length);
  lf_executor_add(executor, length);
  const bool has_run = lf_runner_run_aside(engine, executor, lf_min(fuel, INT64_MAX));
  lf_executor_clear(executor);
  const struct lf_result result = executor->channel->replies.results[0];
  return (struct lf_look){verdict_of(has_run ? result.outcome : LF_NO_OUTCOME), result.signature,
                          result.excess, lf_full_cost(&result), engine->coverage.run->probes};
}

void lf_engine_try_answer(struct lf_engine *engine, uint32_t id, const uint8_t *data,
                          uint32_t length) {
  // It was dear, so it is first in line for a second try if it is cut short.
  const struct lf_job job = {.origin = LF_FROM_SOLVER, .parent = (int32_t)id, .had_news = true};
  length = lf_min(length, engine->settings.longest_input_bytes);
  lf_runner_run(engine, &job, (struct lf_bytes){(uint8_t *)data, length});
  lf_engine_catch_up(engine);
}
