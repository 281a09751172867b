#include "pursuit_trim.h"

#include <stdlib.h>

#include "text_havoc.h"
#include "trim.h"

enum { MOST_FUEL = 50000000 }; // of one trimming; a guess

struct record_trim {
  struct lf_engine *engine;
  const struct lf_pursuit_seeds *seeds;
  const struct lf_pursuit_seed *seed;
  struct lf_run_config config;
  struct lf_result best;
  uint64_t until_fuel;
};

bool lf_pursuit_trim_is_due(const struct lf_pursuit_seed *seed) {
  return seed->records && seed->parent.input.length > seed->trimmed_length * 3 / 2;
}

static bool keeps_records(void *context, struct lf_bytes shorter) {
  struct record_trim *trim = context;
  struct lf_runner *runner = &trim->engine->runner;
  if (!trim->seed->records || trim->engine->state.stats.fuel > trim->until_fuel)
    return false;
  const struct lf_result result = lf_runner_run(runner, &trim->config, shorter);
  if (!result.passed_focus || !lf_ran_to_end(result.outcome))
    return false;
  const int64_t *records = runner->fuzzed.focus->records.extremes;
  for (unsigned record = 0; record < LF_EXTREMES; record++)
    if (trim->seeds->holders[record].seed == trim->seed &&
        runner->fuzzed.watched->extremes[record] < records[record])
      return false;
  trim->best = result;
  return true;
}

void lf_pursuit_trim(struct lf_engine *engine, struct lf_pursuit_seeds *seeds,
                     struct lf_pursuit_seed *seed) {
  const struct lf_parent *whole = &seed->parent;
  struct record_trim trim = {
      .engine = engine,
      .seeds = seeds,
      .seed = seed,
      .config = {.origin = LF_FROM_PURSUIT, .parent = whole->seed, .parent_cost = whole->cost},
      .until_fuel = engine->state.stats.fuel + MOST_FUEL};
  struct lf_bytes input = {lf_duplicate(whole->input.data, whole->input.length),
                           whole->input.length};
  seed->trimmed_length = input.length;
  if (lf_trim(&input, keeps_records, &trim)) {
    const struct lf_run run = {.config = &trim.config, .input = input, .result = trim.best};
    struct lf_pursuit_seed *heir = lf_pursuit_seeds_add(seeds, &run);
    heir->is_rejected = lf_text_is_rejected(engine, trim.best.exit_status);
    heir->trimmed_length = input.length;
    lf_pursuit_seeds_succeed(seeds, seed, heir);
  }
  free(input.data);
}
