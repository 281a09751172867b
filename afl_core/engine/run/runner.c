#include "runner.h"

#include "exec/executor.h"

// Stops the runner unless all is well.
static bool check(struct lf_runner *runner, const struct lf_server *server,
                  enum lf_exec_status status) {
  if (status == LF_EXEC_OK)
    return true;
  if (status == LF_EXEC_FAILED)
    runner->error = server->error;
  runner->status = status;
  runner->state->stats.stopped = true;
  return false;
}

static struct lf_server server_for(const struct lf_settings *settings,
                                   const struct lf_program *program) {
  return (struct lf_server){.settings = settings, .program = program, .deadline_ns = UINT64_MAX};
}

void lf_runner_open(struct lf_runner *runner, struct lf_state *state,
                    struct lf_feedback *feedback) {
  struct lf_server *server = &runner->fuzzed;
  *runner =
      (struct lf_runner){.state = state,
                         .feedback = feedback,
                         .fuzzed = server_for(&state->settings, &state->settings.fuzzed),
                         .comparing = server_for(&state->settings, &state->settings.comparing),
                         .batch.server = server,
                         .usual_allowance = lf_allowance_least(),
                         .exec_budget = UINT64_MAX};
  if (check(runner, server, lf_server_open(server)))
    lf_state_set_maps(state, (struct lf_coverage){.run = server->maps,
                                                  .seen = server->seen,
                                                  .edge_count = server->edge_count,
                                                  .probe_count = server->probe_count});
}

void lf_runner_close(struct lf_runner *runner) {
  lf_server_close(&runner->fuzzed);
  lf_server_close(&runner->comparing);
  lf_retries_free(&runner->retries);
}

void lf_runner_set_budget(struct lf_runner *runner, uint64_t exec_budget, uint64_t deadline_ns) {
  struct lf_stats *stats = &runner->state->stats;
  runner->exec_budget = exec_budget;
  runner->fuzzed.deadline_ns = runner->comparing.deadline_ns = deadline_ns;
  if (runner->status == LF_EXEC_PAST_DEADLINE)
    runner->status = LF_EXEC_OK;
  stats->stopped = runner->status != LF_EXEC_OK || stats->execs >= exec_budget;
}

void lf_runner_warm_up_if_due(struct lf_runner *runner, struct lf_bytes input, bool is_import,
                              uint64_t cost) {
  if (!runner->state->stats.stopped &&
      lf_warm_start_is_due(&runner->warm_start, &runner->fuzzed, is_import, cost))
    check(runner, &runner->fuzzed, lf_warm_start_try(&runner->warm_start, &runner->batch, input));
}

static bool has_budget(const struct lf_runner *runner) {
  const struct lf_stats *stats = &runner->state->stats;
  return !stats->stopped && stats->execs + runner->batch.count < runner->exec_budget;
}

uint8_t *lf_runner_room(struct lf_runner *runner, uint32_t most_bytes) {
  return has_budget(runner) ? lf_batch_room(&runner->batch, most_bytes) : NULL;
}

void lf_runner_add(struct lf_runner *runner, uint32_t length) {
  lf_batch_add(&runner->batch, length);
}

static const struct lf_executor *executor_for(const struct lf_runner *runner, bool forked) {
  return runner->state->stats.in_process && !forked ? &lf_in_process_executor : &lf_fork_executor;
}

static struct lf_result result_at(const struct lf_batch *batch, uint32_t index) {
  struct lf_result result = lf_batch_result(batch, index);
  result.cost = lf_min(result.cost, batch->fuel);
  return result;
}

static uint64_t charge_for(const struct lf_result *result, uint64_t time_limit_ns) {
  return result->outcome == LF_OUT_OF_TIME ? LF_FUEL_PER_NS * time_limit_ns : lf_full_cost(result);
}

static void account(struct lf_runner *runner, const struct lf_run *run) {
  struct lf_stats *stats = &runner->state->stats;
  const uint64_t cost = charge_for(&run->result, runner->batch.time_limit_ns);
  stats->execs += !run->config->always_keep;
  if (run->config->allowance == LF_USUAL_ALLOWANCE)
    stats->fuel += cost;
  lf_retries_account(&runner->retries, run->config, cost);
}

static void after_run(struct lf_runner *runner, const struct lf_run *run, bool was_in_process) {
  account(runner, run);
  if (was_in_process)
    lf_fallback_count_reset(runner->state, &runner->resets, run->result.reset_failure);
  if (!run->config->skips_feedback) {
    const bool had_news = lf_feedback_evaluate(runner->feedback, run);
    if (lf_was_cut_short(run))
      lf_retries_offer(&runner->retries, run, had_news);
  }
  if (runner->observer.on_run)
    runner->observer.on_run(runner->observer.context, run);
}

bool lf_runner_flush(struct lf_runner *runner, const struct lf_run_config *config) {
  struct lf_batch *batch = &runner->batch;
  const struct lf_executor *executor = executor_for(runner, config->forked);
  const struct lf_allowance allowance =
      lf_allowance_for(runner->usual_allowance, runner->state, config);
  batch->fuel = allowance.fuel;
  batch->time_limit_ns = allowance.time_ns;
  batch->hashes_paths = runner->state->settings.counts_paths;
  batch->starts_warm = runner->warm_start.set_up_cost;
  // The program stops a batch at a run with new coverage, so only its last run's maps matter.
  uint32_t index = 0;
  while (index < batch->count && check(runner, batch->server, executor->run(batch)))
    for (; index < batch->done; index++) {
      const struct lf_run run = {config, lf_batch_input(batch, index), result_at(batch, index),
                                 .has_maps = index + 1 == batch->done};
      after_run(runner, &run, executor == &lf_in_process_executor);
    }
  const bool is_complete = index == batch->count;
  lf_batch_clear(batch);
  runner->state->stats.stopped |= !has_budget(runner);
  return is_complete;
}

struct lf_result lf_runner_run(struct lf_runner *runner, const struct lf_run_config *config,
                               struct lf_bytes input) {
  const bool has_run = has_budget(runner) && lf_batch_add_copy(&runner->batch, input) &&
                       lf_runner_flush(runner, config);
  return has_run ? result_at(&runner->batch, 0) : (struct lf_result){.outcome = LF_NO_OUTCOME};
}

bool lf_runner_keeps_path(struct lf_runner *runner, const struct lf_run_config *config,
                          struct lf_bytes input, uint64_t path) {
  return lf_ends_as_expected(config, lf_runner_run(runner, config, input).outcome) &&
         lf_coverage_path(&runner->state->coverage) == path;
}

static struct lf_allowance with_users_time(const struct lf_runner *runner, uint64_t fuel) {
  return (struct lf_allowance){fuel, runner->state->settings.time_limit_ms * UINT64_C(1000000)};
}

static bool run_uncounted(struct lf_runner *runner, struct lf_batch *batch,
                          struct lf_allowance allowance, bool is_cold) {
  batch->fuel = allowance.fuel;
  batch->starts_warm = !is_cold && runner->warm_start.set_up_cost;
  if (batch->starts_warm)
    lf_server_copy_warm_up(batch->server, &runner->fuzzed);
  batch->time_limit_ns = allowance.time_ns;
  return !runner->state->stats.stopped &&
         check(runner, batch->server, executor_for(runner, false)->run(batch));
}

bool lf_runner_run_uncounted(struct lf_runner *runner, struct lf_batch *batch, uint64_t fuel) {
  return run_uncounted(runner, batch, with_users_time(runner, fuel), false);
}

uint32_t lf_runner_run_for_check(struct lf_runner *runner, struct lf_bytes input, bool is_cold) {
  struct lf_batch *batch = &runner->batch;
  const bool has_run = lf_batch_add_copy(batch, input) &&
                       run_uncounted(runner, batch, with_users_time(runner, INT64_MAX), is_cold);
  lf_batch_clear(batch);
  return has_run ? lf_batch_result(batch, 0).outcome : LF_NO_OUTCOME;
}

static struct lf_result run_comparing(struct lf_runner *runner, struct lf_bytes input,
                                      struct lf_allowance allowance) {
  struct lf_server *server = &runner->comparing;
  struct lf_batch batch = {.server = server};
  const bool has_run =
      !runner->state->stats.stopped &&
      (lf_server_is_open(server) || check(runner, server, lf_server_open(server))) &&
      lf_batch_add_copy(&batch, input) && run_uncounted(runner, &batch, allowance, false);
  return has_run ? result_at(&batch, 0) : (struct lf_result){.outcome = LF_NO_OUTCOME};
}

const struct lf_comparison *lf_runner_log_comparisons(struct lf_runner *runner,
                                                      struct lf_bytes input, uint32_t *count) {
  const struct lf_result result = run_comparing(runner, input, with_users_time(runner, INT64_MAX));
  return result.outcome != LF_NO_OUTCOME ? lf_server_comparisons(&runner->comparing, count) : NULL;
}

const struct lf_comparison *lf_runner_log_briefly(struct lf_runner *runner, struct lf_bytes input,
                                                  uint64_t parent_cost, uint32_t *count) {
  enum { SLOWNESS = 2 }; // of unoptimised code that logs; a guess
  const struct lf_run_config config = {.parent = -1, .parent_cost = SLOWNESS * parent_cost};
  const struct lf_allowance allowance =
      lf_allowance_for(runner->usual_allowance, runner->state, &config);
  const struct lf_result result = run_comparing(runner, input, allowance);
  runner->state->stats.fuel += charge_for(&result, allowance.time_ns);
  return result.outcome != LF_NO_OUTCOME ? lf_server_comparisons(&runner->comparing, count) : NULL;
}
