#include "allowance.h"

// The usual allowance is a multiple of what the imported seeds, or the parent, need. Guesses.
enum {
  LEAST_USUAL_FUEL = 1000000,
  SEED_FUEL_FACTOR = 4,
  LEAST_USUAL_TIME_NS = 30000000,
  SEED_TIME_FACTOR = 5,
  PARENT_COST_FACTOR = 3,
};

struct lf_allowance lf_allowance_least(void) {
  return (struct lf_allowance){LEAST_USUAL_FUEL, LEAST_USUAL_TIME_NS};
}

// The first seed sets the usual fuel, and a cheaper one lowers it. A costly seed's own mutants get
// more in any case.
void lf_allowance_learn(struct lf_allowance *usual, bool is_first, uint64_t cost,
                        uint64_t took_ns) {
  const uint64_t fuel = lf_max(LEAST_USUAL_FUEL, SEED_FUEL_FACTOR * cost);
  usual->fuel = is_first ? fuel : lf_min(usual->fuel, fuel);
  usual->time_ns = lf_max(usual->time_ns, SEED_TIME_FACTOR * took_ns);
}

void lf_allowance_add(struct lf_allowance *usual, uint64_t cost) {
  usual->fuel += SEED_FUEL_FACTOR * cost;
}

struct lf_allowance lf_allowance_for(struct lf_allowance usual, const struct lf_state *state,
                                     const struct lf_run_config *config) {
  const uint64_t limit_ns = state->settings.time_limit_ms * UINT64_C(1000000);
  if (config->allowance == LF_FULL_ALLOWANCE)
    return (struct lf_allowance){INT64_MAX, limit_ns};
  uint64_t parent_cost = config->parent_cost;
  if (!parent_cost && config->parent >= 0)
    parent_cost = lf_corpus_seed(&state->corpus, config->parent)->cost;
  const uint64_t fuel = lf_max(usual.fuel, PARENT_COST_FACTOR * parent_cost)
                        << (LF_DOUBLINGS_PER_ALLOWANCE * config->allowance);
  // Time enough to burn all the fuel, even slowly.
  const uint64_t enough_ns = (usual.time_ns << config->allowance) + LF_FUEL_PER_NS * fuel;
  return (struct lf_allowance){
      fuel, state->settings.shorten_time_limit ? lf_min(limit_ns, enough_ns) : limit_ns};
}
