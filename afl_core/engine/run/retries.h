// Inputs that were cut short, and wait for a run with the next allowance.
//
// Each larger allowance may spend a fixed share of what the usual runs cost, half that of the one
// before, so a bug behind a long loop is still found while a program that often spins stays fast.
#ifndef LEOFUZZ_RETRIES_H
#define LEOFUZZ_RETRIES_H

#include "allowance.h"

enum { LF_WAITING_RETRIES = 32 };

struct lf_retry {
  struct lf_bytes input;
  struct lf_run_config config;
};

struct lf_retries {
  struct lf_retry_stack {
    struct lf_retry waiting[LF_WAITING_RETRIES];
    unsigned count;
    int64_t credit;            // in fuel
  } levels[LF_FULL_ALLOWANCE]; // by the allowance that was too small
};

// A usual run earns credit, and a retry spends it.
void lf_retries_account(struct lf_retries *retries, const struct lf_run_config *config,
                        uint64_t cost);
void lf_retries_offer(struct lf_retries *retries, const struct lf_run *run, bool had_news);
// The next that there is credit for, or NULL. It waits until it is removed.
const struct lf_retry *lf_retries_next(const struct lf_retries *retries, uint64_t usual_fuel);
void lf_retries_remove(struct lf_retries *retries, const struct lf_retry *next);
void lf_retries_free(struct lf_retries *retries);

#endif
