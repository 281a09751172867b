// The calls of api.h that belong to no stage.
#include <stdlib.h>

#include "stages/stage.h"

struct lf_engine *lf_engine_new(const struct lf_settings *settings) {
  struct lf_engine *engine = lf_zeroed(sizeof *engine);
  lf_state_init(&engine->state, settings);
  engine->feedback.state = &engine->state;
  lf_runner_open(&engine->runner, &engine->state, &engine->feedback);
  engine->upkeep.runner = &engine->runner;
  lf_cold_check_init(&engine->upkeep.cold_check, engine->state.coverage.probe_count);
  return engine;
}

void lf_engine_free(struct lf_engine *engine) {
  lf_stages_free(engine);
  lf_cold_check_free(&engine->upkeep.cold_check);
  lf_runner_close(&engine->runner);
  lf_feedback_free(&engine->feedback);
  lf_state_free(&engine->state);
  free(engine);
}

void lf_engine_set_budget(struct lf_engine *engine, uint64_t exec_budget, uint64_t deadline_ns) {
  lf_runner_set_budget(&engine->runner, exec_budget, deadline_ns);
}

const char *lf_engine_error(const struct lf_engine *engine) { return engine->runner.error; }

const struct lf_stats *lf_engine_stats(const struct lf_engine *engine) {
  return &engine->state.stats;
}

const struct lf_seed *lf_engine_seed(const struct lf_engine *engine, uint32_t id) {
  return lf_corpus_seed(&engine->state.corpus, id);
}

const uint32_t *lf_engine_favoured(const struct lf_engine *engine) {
  return engine->state.corpus.favoured;
}

void lf_engine_refused_path(const struct lf_engine *engine, char *path, size_t size) {
  lf_server_refused_path(&engine->runner.fuzzed, path, size);
}

uint64_t lf_engine_path_runs(const struct lf_engine *engine, uint32_t id) {
  return lf_feedback_path_runs(&engine->feedback, lf_engine_seed(engine, id)->path);
}

const struct lf_event *lf_engine_take_event(struct lf_engine *engine) {
  return lf_events_take(&engine->state.events);
}

void lf_engine_add_token(struct lf_engine *engine, const uint8_t *bytes, uint32_t length,
                         bool from_user) {
  struct lf_dictionary *into =
      &engine->state.dictionaries[from_user ? LF_USER_TOKENS : LF_PROGRAM_TOKENS];
  LF_APPEND(into->tokens, into->count, ((struct lf_bytes){lf_duplicate(bytes, length), length}));
}

void lf_engine_mark_target(struct lf_engine *engine, uint32_t probe) {
  if (probe < engine->state.coverage.probe_count)
    engine->upkeep.cold_check.probes[probe].is_target = true;
}

static enum lf_exit_kind exit_kind_of(uint32_t outcome) {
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

enum lf_exit_kind lf_engine_import(struct lf_engine *engine, const uint8_t *data, uint32_t length,
                                   enum lf_import_kind kind, int32_t parent) {
  const struct lf_corpus *corpus = &engine->state.corpus;
  const struct lf_run_config config = {.origin = LF_FROM_IMPORT,
                                       .parent = parent < (int32_t)corpus->count ? parent : -1,
                                       .allowance = LF_FULL_ALLOWANCE,
                                       .always_keep = kind == LF_IMPORT_READ_BACK};
  const struct lf_bytes input = {(uint8_t *)data, length};
  lf_runner_warm_up_if_due(&engine->runner, input, true, 0);
  const uint64_t started_ns = lf_now_ns();
  const struct lf_result result = lf_runner_run(&engine->runner, &config, input);
  if (lf_ran_to_end(result.outcome) && kind != LF_IMPORT_SHARED)
    lf_allowance_learn(&engine->runner.usual_allowance, corpus->count <= 1, result.cost,
                       lf_now_ns() - started_ns);
  if (config.always_keep) // calibrated when it was found
    engine->upkeep.calibration.done_count = corpus->count;
  lf_upkeep_run(&engine->upkeep);
  return exit_kind_of(result.outcome);
}

void lf_engine_start_like(struct lf_engine *engine, const struct lf_engine *model) {
  engine->runner.warm_start = model->runner.warm_start;
  lf_server_copy_warm_up(&engine->runner.fuzzed, &model->runner.fuzzed);
}

struct lf_run_result lf_engine_run_once(struct lf_engine *engine, const uint8_t *data,
                                        uint32_t length, uint64_t fuel) {
  struct lf_batch *batch = &engine->runner.batch;
  if (engine->state.stats.stopped ||
      !lf_batch_add_copy(batch, (struct lf_bytes){(uint8_t *)data, length}))
    return (struct lf_run_result){.exit_kind = LF_NOT_RUN};
  const bool has_run = lf_runner_run_uncounted(&engine->runner, batch, lf_min(fuel, INT64_MAX));
  const struct lf_result result = lf_batch_result(batch, 0);
  lf_batch_clear(batch);
  return (struct lf_run_result){.exit_kind = exit_kind_of(has_run ? result.outcome : LF_NO_OUTCOME),
                                .signature = result.signature,
                                .excess = result.excess,
                                .cost = lf_full_cost(&result),
                                .probes = engine->state.coverage.run->probes,
                                .detail = result.detail,
                                .ends_process = result.ends_process != 0};
}

bool lf_engine_set_arguments(struct lf_engine *engine, const char *words, uint32_t length) {
  return lf_server_set_arguments(&engine->runner.fuzzed, words, length);
}

_Static_assert(sizeof(struct lf_comparison) == 80 && offsetof(struct lf_comparison, right) == 46,
               "leofuzz/_search/arguments/comparisons.py has this layout");

const void *lf_engine_comparisons(const struct lf_engine *engine, uint32_t *count) {
  return lf_server_comparisons(&engine->runner.fuzzed, count);
}

bool lf_engine_choose_favoured(struct lf_engine *engine) {
  struct lf_state *state = &engine->state;
  const bool is_new = lf_corpus_choose_favoured(&state->corpus, state->coverage.edge_count);
  lf_state_update_stats(state);
  return is_new;
}

void lf_engine_mute_crash(struct lf_engine *engine, uint64_t signature) {
  lf_feedback_mute(&engine->feedback, signature);
}

void lf_engine_unmute_crash(struct lf_engine *engine, uint64_t signature) {
  lf_feedback_unmute(&engine->feedback, signature);
}

void lf_engine_note_near_miss(struct lf_engine *engine, uint64_t signature) {
  lf_feedback_note_near_miss(&engine->feedback, signature);
}

void lf_engine_check_executor(struct lf_engine *engine) {
  lf_self_check_now(&engine->upkeep.self_check, &engine->runner);
  lf_upkeep_run(&engine->upkeep);
}
