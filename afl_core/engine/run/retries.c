#include "retries.h"

#include <stdlib.h>
#include <string.h>

enum { SHARE_DIVISOR = 25, DEPOSIT_DIVISOR = 4 }; // guesses

void lf_retries_account(struct lf_retries *retries, const struct lf_run_config *config,
                        uint64_t cost) {
  if (config->allowance == LF_USUAL_ALLOWANCE) {
    for (unsigned level = 0; level < LF_FULL_ALLOWANCE; level++)
      retries->levels[level].credit += (int64_t)((cost / SHARE_DIVISOR) >> level);
  } else if (config->origin != LF_FROM_IMPORT) {
    retries->levels[config->allowance - 1].credit -= (int64_t)cost;
  }
}

// Runs that showed something new wait in a stack; any other only gets a place that is free now.
void lf_retries_offer(struct lf_retries *retries, const struct lf_run *run, bool had_news) {
  struct lf_retry_stack *stack = &retries->levels[run->config->allowance];
  if (!had_news && (stack->count > 0 || stack->credit < 0))
    return;
  if (stack->count == LF_WAITING_RETRIES) {
    free(stack->waiting[0].input.data);
    memmove(stack->waiting, stack->waiting + 1, --stack->count * sizeof *stack->waiting);
  }
  const struct lf_bytes input = run->input;
  struct lf_retry retry = {{lf_duplicate(input.data, input.length), input.length}, *run->config};
  retry.config.allowance++;
  retry.config.had_news = had_news;
  stack->waiting[stack->count++] = retry;
}

// What a level must have saved. Else one endless run would be the start of every campaign.
static int64_t deposit(uint64_t usual_fuel, unsigned level) {
  const uint64_t spent_before = usual_fuel << (LF_DOUBLINGS_PER_ALLOWANCE * level);
  return level ? (int64_t)(spent_before / DEPOSIT_DIVISOR) : 0;
}

const struct lf_retry *lf_retries_next(const struct lf_retries *retries, uint64_t usual_fuel) {
  for (unsigned level = 0; level < LF_FULL_ALLOWANCE; level++) {
    const struct lf_retry_stack *stack = &retries->levels[level];
    if (stack->count > 0 && stack->credit >= deposit(usual_fuel, level))
      return &stack->waiting[stack->count - 1];
  }
  return NULL;
}

void lf_retries_remove(struct lf_retries *retries, const struct lf_retry *next) {
  free(next->input.data);
  retries->levels[next->config.allowance - 1].count--;
}

void lf_retries_free(struct lf_retries *retries) {
  for (unsigned level = 0; level < LF_FULL_ALLOWANCE; level++)
    for (unsigned index = 0; index < retries->levels[level].count; index++)
      free(retries->levels[level].waiting[index].input.data);
}
