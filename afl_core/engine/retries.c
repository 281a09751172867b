// Allowances of fuel and time, and second tries for the runs that they cut short.
//
// Each larger allowance may spend a fixed share of what the usual runs cost, half that of the one
// before, so a bug behind a long loop is still found while a program that often spins stays fast.
#include <stdlib.h>
#include <string.h>

#include "engine.h"

// Guesses.
enum {
  PARENT_COST_FACTOR = 3,
  DOUBLINGS_PER_ALLOWANCE = 4,
  SHARE_DIVISOR = 25,
  DEPOSIT_DIVISOR = 4,
  FUEL_PER_NS = 2,
};

uint64_t lf_retries_fuel(const struct lf_engine *engine, const struct lf_job *job) {
  if (job->allowance == LF_FULL_ALLOWANCE)
    return INT64_MAX;
  uint64_t parent_cost = job->parent_cost;
  if (!parent_cost && job->parent >= 0)
    parent_cost = engine->corpus.entries[job->parent]->seed.cost;
  return lf_max(engine->usual_fuel, PARENT_COST_FACTOR * parent_cost)
         << (DOUBLINGS_PER_ALLOWANCE * job->allowance);
}

uint64_t lf_retries_time_ns(const struct lf_engine *engine, const struct lf_job *job) {
  const uint64_t limit_ns = engine->settings.time_limit_ms * UINT64_C(1000000);
  if (job->allowance == LF_FULL_ALLOWANCE || !engine->settings.shorten_time_limit)
    return limit_ns;
  // Time enough to burn all the fuel, even slowly.
  return lf_min(limit_ns, (engine->usual_time_ns << job->allowance) +
                              FUEL_PER_NS * lf_retries_fuel(engine, job));
}

void lf_retries_pay(struct lf_engine *engine, const struct lf_job *job,
                    const struct lf_result *result) {
  const uint64_t cost = result->outcome == LF_OUT_OF_TIME
                            ? FUEL_PER_NS * lf_retries_time_ns(engine, job)
                            : lf_full_cost(result);
  if (job->allowance == LF_USUAL_ALLOWANCE) {
    engine->stats.fuel += cost;
    for (unsigned level = 0; level < LF_FULL_ALLOWANCE; level++)
      engine->retries[level].credit += (int64_t)((cost / SHARE_DIVISOR) >> level);
  } else if (job->origin != LF_FROM_IMPORT) {
    engine->retries[job->allowance - 1].credit -= (int64_t)cost;
  }
}

// Runs that showed something new wait in a stack; any other only gets a place that is free now.
void lf_retries_offer(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input) {
  struct lf_retries *retries = &engine->retries[job->allowance];
  if (!job->had_news && (retries->count > 0 || retries->credit < 0))
    return;
  if (retries->count == LF_WAITING_RETRIES) {
    free(retries->waiting[0].input.data);
    memmove(retries->waiting, retries->waiting + 1, --retries->count * sizeof *retries->waiting);
  }
  struct lf_retry retry = {{lf_duplicate(input.data, input.length), input.length}, *job};
  retry.job.allowance++;
  retries->waiting[retries->count++] = retry;
}

// What a level must have saved. Else one endless run would be the start of every campaign.
static int64_t deposit(const struct lf_engine *engine, unsigned level) {
  const uint64_t spent_before = engine->usual_fuel << (DOUBLINGS_PER_ALLOWANCE * level);
  return level ? (int64_t)(spent_before / DEPOSIT_DIVISOR) : 0;
}

void lf_retries_run_affordable(struct lf_engine *engine) {
  for (unsigned level = 0; level < LF_FULL_ALLOWANCE; level++) {
    struct lf_retries *retries = &engine->retries[level];
    while (retries->count > 0 && retries->credit >= deposit(engine, level) &&
           !engine->stats.stopped) {
      const struct lf_retry retry = retries->waiting[--retries->count];
      if (lf_runner_run(engine, &retry.job, retry.input).outcome == LF_NO_OUTCOME &&
          engine->stats.stopped)
        retries->count++; // it is still in its place
      else
        free(retry.input.data);
    }
  }
}

void lf_retries_free(struct lf_engine *engine) {
  for (unsigned level = 0; level < LF_FULL_ALLOWANCE; level++)
    for (unsigned index = 0; index < engine->retries[level].count; index++)
      free(engine->retries[level].waiting[index].input.data);
}
