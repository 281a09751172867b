// How much fuel and time a run gets.
#ifndef LEOFUZZ_ALLOWANCE_H
#define LEOFUZZ_ALLOWANCE_H

#include "core/run.h"
#include "core/state.h"

// Guesses.
enum { LF_DOUBLINGS_PER_ALLOWANCE = 4, LF_FUEL_PER_NS = 2 };

struct lf_allowance {
  uint64_t fuel, time_ns;
};

struct lf_allowance lf_allowance_least(void);
// Adjusts the usual allowance to the run of an imported seed.
void lf_allowance_learn(struct lf_allowance *usual, bool is_first, uint64_t cost, uint64_t took_ns);
// For work that every run does from now on.
void lf_allowance_add(struct lf_allowance *usual, uint64_t cost);
struct lf_allowance lf_allowance_for(struct lf_allowance usual, const struct lf_state *state,
                                     const struct lf_run_config *config);

#endif
