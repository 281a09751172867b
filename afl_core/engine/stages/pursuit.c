// The pursuit of one step: a small search of its own, among the inputs that pass it.
//
// An input becomes a seed of the pursuit if, among those, it takes a new edge, crashes in a new
// place, or drives one of the step's watched values further than any before. Such seeds are the
// pursuit's own: they are not in the queue, and are not stored.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "havoc.h"
#include "novelty.h"

// Guesses.
enum {
  MOST_SEEDS = 128,
  ALL_SEEDS_BYTES = 64 << 20, // of their inputs, shared equally among the pursuits
  RUNS_PER_PICK = 32,
  FEWEST_RUNS_PER_PICK = 2,
  HOLDERS_FACTOR = 3,
};

struct pursuit_seed {
  struct lf_parent parent;
  uint64_t spent;    // fuel
  uint32_t records;  // that it holds
  bool is_different; // in its edges or its crash
};

struct pursuit {
  struct lf_engine *engine;
  uint32_t probe;
  uint8_t *seen;
  struct lf_extremes records;
  struct pursuit_seed *holders[LF_EXTREMES];
  struct lf_table crashes; // by signature
  struct pursuit_seed **seeds;
  uint32_t count;
  uint64_t bytes;
  const struct pursuit_seed *mutated; // NULL while inputs from outside are tried
};

struct pursuits {
  struct pursuit **by_probe;
  uint32_t probe_count, count;
};

static void drop_seed(struct pursuit *pursuit, uint32_t index) {
  struct pursuit_seed *seed = pursuit->seeds[index];
  for (unsigned record = 0; seed->records && record < LF_EXTREMES; record++)
    if (pursuit->holders[record] == seed)
      pursuit->holders[record] = NULL;
  pursuit->bytes -= seed->parent.input.length;
  free(seed->parent.input.data);
  free(seed);
  pursuit->seeds[index] = pursuit->seeds[--pursuit->count];
}

static void drop_pursuit(struct pursuits *pursuits, uint32_t probe) {
  struct pursuit *pursuit = pursuits->by_probe[probe];
  if (!pursuit)
    return;
  while (pursuit->count)
    drop_seed(pursuit, 0);
  free((void *)pursuit->seeds);
  free(pursuit->seen);
  lf_table_free(&pursuit->crashes);
  free(pursuit);
  pursuits->by_probe[probe] = NULL;
  pursuits->count--;
}

static void free_pursuits(void *data) {
  struct pursuits *pursuits = data;
  for (uint32_t probe = 0; probe < pursuits->probe_count; probe++)
    drop_pursuit(pursuits, probe);
  free((void *)pursuits->by_probe);
}

static struct pursuits *pursuits_of(struct lf_engine *engine) {
  static const struct lf_stage_type type = {sizeof(struct pursuits), free_pursuits};
  struct pursuits *pursuits = lf_stage_data(engine, &type);
  if (!pursuits->by_probe) {
    pursuits->probe_count = engine->state.coverage.probe_count;
    pursuits->by_probe = (struct pursuit **)lf_zeroed(pursuits->probe_count * sizeof(void *));
  }
  return pursuits;
}

static bool takes_new_edge(struct lf_engine *engine) {
  const struct lf_coverage *coverage = &engine->state.coverage;
  uint8_t *seen = engine->runner.fuzzed.focus->seen;
  if (!lf_has_news(coverage->run->edges, seen, coverage->edge_count))
    return false;
  for (uint32_t edge = lf_coverage_next_hit(coverage, 0); edge < coverage->edge_count;
       edge = lf_coverage_next_hit(coverage, edge + 1))
    seen[edge] = UINT8_MAX; // how often it is taken is no news here
  return true;
}

static void hand_over_records(struct pursuit *pursuit, struct pursuit_seed *seed) {
  const struct lf_server *server = &pursuit->engine->runner.fuzzed;
  const struct lf_extremes extremes = *server->extremes;
  struct lf_extremes *records = &server->focus->records;
  for (unsigned index = 0; index < LF_EXTREMES; index++) {
    if (extremes.values[index] <= records->values[index])
      continue;
    records->values[index] = extremes.values[index];
    struct pursuit_seed **holder = &pursuit->holders[index];
    if (*holder)
      (*holder)->records--;
    *holder = seed;
    seed->records++;
  }
}

static void observe(void *context, const struct lf_run *run) {
  struct pursuit *pursuit = context;
  const struct lf_server *server = &pursuit->engine->runner.fuzzed;
  const struct lf_result *result = &run->result;
  const struct lf_bytes input = run->input;
  if (!result->passed_focus || lf_ending_of(result->outcome) == LF_ENDED_EARLY)
    return;
  bool is_different = run->has_maps && takes_new_edge(pursuit->engine);
  if (result->outcome == LF_CRASHED)
    is_different |= (*lf_table_at(&pursuit->crashes, result->signature))++ == 0;
  const bool is_extreme = run->has_maps && lf_beats(server->extremes, &server->focus->records);
  if (!is_different && !is_extreme)
    return;
  struct pursuit_seed *seed = lf_zeroed(sizeof *seed);
  seed->parent = (struct lf_parent){.input = {lf_duplicate(input.data, input.length), input.length},
                                    .seed = run->config->parent,
                                    .cost = lf_full_cost(result)};
  seed->is_different = is_different;
  if (is_extreme)
    hand_over_records(pursuit, seed);
  // A value may creep up for ever, and must not always be first in line for it.
  if (!is_different && pursuit->mutated)
    seed->spent = pursuit->mutated->spent;
  LF_APPEND(pursuit->seeds, pursuit->count, seed);
  pursuit->bytes += input.length;
}

// Lower is sooner. Time is shared, with more for the cheap and for those that hold a record.
static double turn_of(const struct pursuit_seed *seed) {
  const double cost = (double)seed->parent.cost;
  return ((double)seed->spent + RUNS_PER_PICK * cost) * sqrt(cost) /
         (seed->records ? HOLDERS_FACTOR : 1);
}

static bool is_worth_less(const struct pursuit_seed *seed, const struct pursuit_seed *other) {
  return !seed->records != !other->records ? !seed->records : turn_of(seed) > turn_of(other);
}

static void prune(struct pursuit *pursuit) {
  const uint32_t pursuit_count = pursuits_of(pursuit->engine)->count;
  for (uint32_t index = pursuit->count; index-- > 0;)
    if (!pursuit->seeds[index]->records && !pursuit->seeds[index]->is_different)
      drop_seed(pursuit, index);
  while (pursuit->count > MOST_SEEDS ||
         (pursuit->count > 1 && pursuit->bytes * pursuit_count > ALL_SEEDS_BYTES)) {
    uint32_t least = 0;
    for (uint32_t index = 1; index < pursuit->count; index++)
      if (is_worth_less(pursuit->seeds[index], pursuit->seeds[least]))
        least = index;
    drop_seed(pursuit, least);
  }
}

static struct pursuit_seed *next_seed(const struct pursuit *pursuit) {
  struct pursuit_seed *next = pursuit->seeds[0];
  for (uint32_t index = 1; index < pursuit->count; index++)
    if (turn_of(pursuit->seeds[index]) < turn_of(next))
      next = pursuit->seeds[index];
  return next;
}

static void mutate_next_seed(struct pursuit *pursuit, uint64_t fuel) {
  struct lf_engine *engine = pursuit->engine;
  struct pursuit_seed *seed = next_seed(pursuit);
  const struct pursuit_seed *partner =
      pursuit->seeds[lf_random_below(&engine->state.random, pursuit->count)];
  const uint64_t before = engine->state.stats.fuel;
  pursuit->mutated = seed;
  seed->parent.partner = partner->parent.input;
  lf_havoc_batch(engine, LF_FROM_PURSUIT, &seed->parent,
                 lf_clamp(fuel / seed->parent.cost, FEWEST_RUNS_PER_PICK, RUNS_PER_PICK));
  pursuit->mutated = NULL;
  seed->spent += engine->state.stats.fuel - before;
}

// Makes the runs from here to `end` this pursuit's.
static void begin(struct pursuit *pursuit) {
  struct lf_runner *runner = &pursuit->engine->runner;
  struct lf_focus *focus = runner->fuzzed.focus;
  focus->probe = pursuit->probe;
  focus->records = pursuit->records;
  memcpy(focus->seen, pursuit->seen, runner->fuzzed.edge_count);
  runner->observer = (struct lf_observer){observe, pursuit};
}

static void end(struct pursuit *pursuit) {
  struct lf_runner *runner = &pursuit->engine->runner;
  struct lf_focus *focus = runner->fuzzed.focus;
  pursuit->records = focus->records;
  memcpy(pursuit->seen, focus->seen, runner->fuzzed.edge_count);
  focus->probe = LF_NO_PROBE;
  runner->observer = (struct lf_observer){0};
  prune(pursuit);
  lf_upkeep_run(&pursuit->engine->upkeep);
}

static struct pursuit *find_or_add(struct lf_engine *engine, uint32_t probe) {
  struct pursuits *pursuits = pursuits_of(engine);
  struct pursuit *pursuit = pursuits->by_probe[probe];
  if (!pursuit) {
    pursuit = pursuits->by_probe[probe] = lf_zeroed(sizeof *pursuit);
    *pursuit = (struct pursuit){
        .engine = engine, .probe = probe, .seen = lf_zeroed(engine->state.coverage.edge_count)};
    lf_clear_extremes(&pursuit->records);
    pursuits->count++;
  }
  return pursuit;
}

void lf_engine_offer_pursuit_seed(struct lf_engine *engine, uint32_t probe, const uint8_t *data,
                                  uint32_t length, uint32_t seed) {
  const struct lf_run_config config = {.origin = LF_FROM_PURSUIT, .parent = (int32_t)seed};
  struct pursuit *pursuit = find_or_add(engine, probe);
  begin(pursuit);
  lf_runner_run(&engine->runner, &config, (struct lf_bytes){(uint8_t *)data, length});
  end(pursuit);
}

// It pauses after each batch, so that the upkeep is not put off.
bool lf_engine_pursue(struct lf_engine *engine, uint32_t probe, uint64_t fuel) {
  const struct lf_stats *stats = &engine->state.stats;
  struct pursuit *pursuit = pursuits_of(engine)->by_probe[probe];
  if (!pursuit || !pursuit->count)
    return false;
  const uint64_t until = stats->fuel + fuel;
  while (stats->fuel < until && !stats->stopped) {
    begin(pursuit);
    mutate_next_seed(pursuit, until - stats->fuel);
    end(pursuit);
  }
  return true;
}

void lf_engine_drop_pursuit(struct lf_engine *engine, uint32_t probe) {
  drop_pursuit(pursuits_of(engine), probe);
}

struct lf_pursued_input lf_engine_pursued_input(struct lf_engine *engine, uint32_t probe,
                                                uint32_t index) {
  const struct pursuit *pursuit = pursuits_of(engine)->by_probe[probe];
  if (!pursuit || index >= pursuit->count)
    return (struct lf_pursued_input){0};
  const struct pursuit_seed *seed = pursuit->seeds[index];
  return (struct lf_pursued_input){seed->parent.input.data, seed->parent.input.length,
                                   (uint32_t)seed->parent.seed, seed->records > 0};
}
