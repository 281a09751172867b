// The pursuit of one step: a small search of its own, among the inputs that pass it.
//
// An input becomes a seed of the pursuit if, among those, it takes a new edge, crashes in a new
// place, shows a new feature, or drives one of the step's watched values further than any before.
// Such seeds are the pursuit's own: they are not in the queue.
#include "pursuit.h"

#include <stdlib.h>
#include <string.h>

#include "compare.h"
#include "novelty.h"
#include "pump.h"
#include "pursuit_trim.h"
#include "text_havoc.h"

// Guesses.
enum {
  ALL_SEEDS_BYTES = 64 << 20, // of their inputs, shared equally among the pursuits
  FEWEST_RUNS_PER_PICK = 2,
  HAVOC_FUEL_PER_PUMPED = 4, // at least
};

struct pursuit {
  struct lf_engine *engine;
  uint32_t probe;
  uint8_t *seen;
  struct lf_watched records;
  struct lf_table crashes; // by signature
  struct lf_pursuit_seeds seeds;
  struct lf_pursuit_seed *mutated; // NULL while inputs from outside are tried
  struct lf_trend trend;           // the next to pump, if it has inputs; they are its own
  int64_t pump_credit;             // in havoc's fuel
  bool is_pumping;
};

struct pursuits {
  struct pursuit **by_probe;
  uint32_t probe_count, count;
};

static void forget_trend(struct lf_trend *trend) {
  free(trend->before.data);
  free(trend->after.data);
  *trend = (struct lf_trend){0};
}

static void drop_pursuit(struct pursuits *pursuits, uint32_t probe) {
  struct pursuit *pursuit = pursuits->by_probe[probe];
  if (!pursuit)
    return;
  lf_pursuit_seeds_free(&pursuit->seeds);
  forget_trend(&pursuit->trend);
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

static bool shows_new_feature(struct lf_server *server) {
  const uint8_t *shown = server->watched->features;
  uint8_t *known = server->focus->records.features;
  if (!lf_has_news(shown, known, LF_FEATURES))
    return false;
  for (unsigned index = 0; index < LF_FEATURES; index++)
    known[index] |= shown[index] ? UINT8_MAX : 0;
  return true;
}

// A room, a gap or a number's distance from 0 is negative, and cannot rise for ever.
static bool has_bound(const int64_t *records, enum lf_extreme record) {
  return record < LF_EXTREME_DEPTH && records[record] < 0;
}

// Returns the most telling record that the seed has beaten, or LF_EXTREMES.
static enum lf_extreme hand_over_records(struct pursuit *pursuit, struct lf_pursuit_seed *seed) {
  const struct lf_server *server = &pursuit->engine->runner.fuzzed;
  int64_t *records = server->focus->records.extremes;
  enum lf_extreme first = LF_EXTREMES;
  for (enum lf_extreme record = LF_EXTREMES; record-- > 0;) {
    const int64_t value = server->watched->extremes[record];
    if (value <= records[record])
      continue;
    if (records[record] != INT64_MIN && first != LF_EXTREME_DEPTH && !has_bound(records, first))
      first = record;
    records[record] = value;
    lf_pursuit_seeds_hand_over(&pursuit->seeds, record, seed);
  }
  return first;
}

static struct lf_bytes copy_of(struct lf_bytes bytes) {
  return (struct lf_bytes){lf_duplicate(bytes.data, bytes.length), bytes.length};
}

// One trend waits at a time: the latest, unless an earlier one is more telling.
static void note_trend(struct pursuit *pursuit, const struct lf_parent *child,
                       enum lf_extreme record) {
  struct lf_trend *trend = &pursuit->trend;
  const struct lf_bytes before = pursuit->mutated->parent.input;
  const bool is_outranked =
      trend->after.data && trend->record <= LF_EXTREME_DEPTH && record > LF_EXTREME_DEPTH;
  if (is_outranked || !lf_pump_suits(before, child->input))
    return;
  forget_trend(trend);
  *trend =
      (struct lf_trend){.before = copy_of(before),
                        .after = copy_of(child->input),
                        .record = record,
                        .value = pursuit->engine->runner.fuzzed.focus->records.extremes[record],
                        .cost = child->cost,
                        .seed = child->seed};
}

static void observe(void *context, const struct lf_run *run) {
  struct pursuit *pursuit = context;
  struct lf_server *server = &pursuit->engine->runner.fuzzed;
  const struct lf_result *result = &run->result;
  if (!result->passed_focus || lf_ending_of(result->outcome) == LF_ENDED_EARLY)
    return;
  bool is_different = run->has_maps && takes_new_edge(pursuit->engine);
  if (result->outcome == LF_CRASHED)
    is_different |= (*lf_table_at(&pursuit->crashes, result->signature))++ == 0;
  const bool is_further = run->has_maps && lf_beats(server->watched, &server->focus->records);
  if (!is_different && !is_further)
    return;
  struct lf_pursuit_seed *seed = lf_pursuit_seeds_add(&pursuit->seeds, run);
  seed->is_rejected = lf_text_is_rejected(pursuit->engine, result->exit_status);
  seed->reasons[LF_TIER_EDGES] = is_different;
  // What pumping passes on its way is only more of the same.
  seed->reasons[LF_TIER_FAR] = is_further && shows_new_feature(server) && !pursuit->is_pumping;
  const bool is_novel = is_different || seed->reasons[LF_TIER_FAR];
  const enum lf_extreme record = is_further ? hand_over_records(pursuit, seed) : LF_EXTREMES;
  if (!pursuit->mutated)
    return;
  seed->trimmed_length = pursuit->mutated->trimmed_length;
  // A value may creep up for ever, and must not always be first in line for it.
  if (!is_novel)
    seed->spent = pursuit->mutated->spent;
  if (has_bound(server->focus->records.extremes, record))
    lf_pursuit_seeds_refund(&pursuit->seeds, pursuit->mutated, seed);
  if (record != LF_EXTREMES && result->outcome != LF_CRASHED)
    note_trend(pursuit, &seed->parent, record);
}

static void mutate(struct pursuit *pursuit, struct lf_pursuit_seed *seed, uint64_t fuel) {
  struct lf_engine *engine = pursuit->engine;
  const struct lf_pursuit_seeds *seeds = &pursuit->seeds;
  const uint64_t before = engine->state.stats.fuel;
  pursuit->mutated = seed;
  seed->parent.partner =
      seeds->all[lf_random_below(&engine->state.random, seeds->count)]->parent.input;
  lf_havoc_batch(engine, LF_FROM_PURSUIT, &seed->parent,
                 lf_clamp(fuel / seed->parent.cost, FEWEST_RUNS_PER_PICK, LF_RUNS_PER_PICK));
  pursuit->mutated = NULL;
  const uint64_t spent = engine->state.stats.fuel - before;
  seed->spent += spent;
  seed->refundable += spent;
  pursuit->pump_credit += (int64_t)spent;
}

static void work_on_next_seed(struct pursuit *pursuit, uint64_t fuel) {
  struct lf_engine *engine = pursuit->engine;
  enum lf_tier tier = LF_TIERS;
  struct lf_pursuit_seed *seed = lf_pursuit_seeds_next(&pursuit->seeds, &tier);
  const uint64_t before = engine->state.stats.fuel;
  if (engine->state.settings.pursuit.trimming && lf_pursuit_trim_is_due(seed))
    lf_pursuit_trim(engine, &pursuit->seeds, seed);
  else
    mutate(pursuit, seed, fuel);
  pursuit->seeds.spent[tier] += engine->state.stats.fuel - before;
}

static bool is_due_to_pump(const struct pursuit *pursuit) {
  return pursuit->trend.after.data && pursuit->pump_credit >= 0 &&
         pursuit->engine->state.settings.pursuit.pumping;
}

static void pump(struct pursuit *pursuit) {
  const struct lf_stats *stats = &pursuit->engine->state.stats;
  const uint64_t before = stats->fuel;
  pursuit->is_pumping = true;
  lf_pump(pursuit->engine, &pursuit->trend);
  pursuit->is_pumping = false;
  pursuit->pump_credit -= (int64_t)(HAVOC_FUEL_PER_PUMPED * (stats->fuel - before));
  forget_trend(&pursuit->trend);
}

uint32_t lf_pursuit_signals(const struct lf_engine *engine) {
  const struct lf_pursuit_settings *settings = &engine->state.settings.pursuit;
  return (settings->slices ? LF_WATCHES_SLICE : 0) | (settings->objects ? LF_WATCHES_OBJECTS : 0) |
         (settings->contexts ? LF_WATCHES_CONTEXT : 0);
}

// Makes the runs from here to `end` this pursuit's.
static void begin(struct pursuit *pursuit) {
  struct lf_runner *runner = &pursuit->engine->runner;
  struct lf_focus *focus = runner->fuzzed.focus;
  focus->probe = pursuit->probe;
  focus->signals = lf_pursuit_signals(pursuit->engine);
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
  lf_pursuit_seeds_prune(&pursuit->seeds, ALL_SEEDS_BYTES / pursuits_of(pursuit->engine)->count);
  lf_upkeep_run(&pursuit->engine->upkeep);
}

static struct pursuit *find_or_add(struct lf_engine *engine, uint32_t probe) {
  struct pursuits *pursuits = pursuits_of(engine);
  struct pursuit *pursuit = pursuits->by_probe[probe];
  if (!pursuit) {
    pursuit = pursuits->by_probe[probe] = lf_zeroed(sizeof *pursuit);
    pursuit->engine = engine;
    pursuit->probe = probe;
    pursuit->seen = lf_zeroed(engine->state.coverage.edge_count);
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
  if (!pursuit || !pursuit->seeds.count)
    return false;
  const uint64_t until = stats->fuel + fuel;
  while (stats->fuel < until && !stats->stopped) {
    begin(pursuit);
    if (is_due_to_pump(pursuit))
      pump(pursuit);
    else
      work_on_next_seed(pursuit, until - stats->fuel);
    end(pursuit);
  }
  return true;
}

void lf_engine_pursue_edits(struct lf_engine *engine, uint32_t probe, uint32_t runs) {
  struct pursuit *pursuit = pursuits_of(engine)->by_probe[probe];
  if (!pursuit)
    return;
  begin(pursuit);
  lf_try_edits(engine, runs);
  end(pursuit);
}

void lf_engine_drop_pursuit(struct lf_engine *engine, uint32_t probe) {
  drop_pursuit(pursuits_of(engine), probe);
}

struct lf_pursued_input lf_engine_pursued_input(struct lf_engine *engine, uint32_t probe,
                                                uint32_t index) {
  const struct pursuit *pursuit = pursuits_of(engine)->by_probe[probe];
  if (!pursuit || index >= pursuit->seeds.count)
    return (struct lf_pursued_input){0};
  const struct lf_pursuit_seed *seed = pursuit->seeds.all[index];
  const bool holds_record = seed->reasons[LF_TIER_NEAR] || seed->reasons[LF_TIER_FAR];
  return (struct lf_pursued_input){seed->parent.input.data, seed->parent.input.length,
                                   (uint32_t)seed->parent.seed, holds_record};
}
