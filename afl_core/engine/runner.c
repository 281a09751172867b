// Runs batches within the campaign's budget, and hands each result to the judge.
#include <string.h>

#include "engine.h"

bool lf_runner_ok(struct lf_engine *engine, const struct lf_executor *executor,
                  enum lf_executor_status status) {
  if (status == LF_EXECUTOR_FAILED)
    engine->error = executor->error;
  engine->has_ended |= status == LF_EXECUTOR_FAILED || status == LF_EXECUTOR_STOPPED;
  engine->stats.stopped |= status != LF_EXECUTOR_OK;
  return status == LF_EXECUTOR_OK;
}

uint8_t *lf_runner_room(struct lf_engine *engine, uint32_t most_bytes) {
  if (engine->stats.stopped ||
      engine->stats.execs + engine->fuzzed.channel->orders.count >= engine->exec_budget)
    return NULL;
  return lf_executor_room(&engine->fuzzed, most_bytes);
}

struct lf_result lf_runner_flush(struct lf_engine *engine, const struct lf_job *job) {
  struct lf_executor *executor = &engine->fuzzed;
  struct lf_orders *orders = &executor->channel->orders;
  orders->in_process = engine->stats.in_process && !job->forked;
  orders->hashes_paths = engine->settings.counts_paths;
  orders->fuel = lf_retries_fuel(engine, job);
  orders->time_limit_ns = lf_retries_time_ns(engine, job);
  struct lf_result result = {.outcome = LF_NO_OUTCOME};
  for (uint32_t done = 0, next = 0; next < orders->count;) {
    if (!lf_runner_ok(engine, executor, lf_executor_run(executor, &next))) {
      result.outcome = LF_NO_OUTCOME;
      break;
    }
    for (; done < next; done++) {
      const struct lf_bytes input = {orders->bytes + orders->inputs[done].offset,
                                     orders->inputs[done].length};
      result = executor->channel->replies.results[done];
      result.cost = lf_min(result.cost, orders->fuel);
      engine->stats.execs += !job->always_keep;
      lf_retries_pay(engine, job, &result);
      if (orders->in_process)
        lf_self_check_note(engine, &result);
      if (!job->only_look)
        lf_judge(engine, job, input, &result, done + 1 == next);
      if (engine->pursuit)
        lf_pursuit_judge(engine, job, input, &result, done + 1 == next);
    }
  }
  lf_executor_clear(executor);
  engine->stats.stopped |= engine->stats.execs >= engine->exec_budget;
  return result;
}

struct lf_result lf_runner_run(struct lf_engine *engine, const struct lf_job *job,
                               struct lf_bytes input) {
  uint8_t *room = lf_runner_room(engine, input.length);
  if (!room)
    return (struct lf_result){.outcome = LF_NO_OUTCOME};
  memcpy(room, input.data, input.length);
  lf_executor_add(&engine->fuzzed, input.length);
  return lf_runner_flush(engine, job);
}

bool lf_runner_run_aside(struct lf_engine *engine, struct lf_executor *executor, uint64_t fuel) {
  struct lf_orders *orders = &executor->channel->orders;
  orders->in_process = engine->stats.in_process;
  orders->fuel = fuel;
  orders->time_limit_ns = engine->settings.time_limit_ms * UINT64_C(1000000);
  return lf_runner_ok(engine, executor, lf_executor_run(executor, &(uint32_t){0}));
}

bool lf_runner_keeps_path(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input,
                          uint64_t path) {
  return lf_ran_to_end(lf_runner_run(engine, job, input).outcome) &&
         lf_coverage_path(&engine->coverage) == path;
}
