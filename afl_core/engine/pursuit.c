// The pursuit of one step: a small search of its own, among the inputs that pass it.
//
// An input becomes a lead if, among those, it takes a new edge, crashes in a new place, or drives
// one of the step's watched values further than any before. Leads are not stored.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "novelty.h"

// Guesses.
enum {
  MOST_LEADS = 128,
  ALL_LEADS_BYTES = 64 << 20, // of their inputs, shared equally among the pursuits
  RUNS_PER_PICK = 32,
  FEWEST_RUNS_PER_PICK = 2,
  HOLDERS_FACTOR = 3,
};

struct lead {
  struct lf_parent parent;
  uint64_t spent;    // fuel
  uint32_t records;  // that it holds
  bool is_different; // in its edges or its crash
};

struct lf_pursuit {
  uint32_t probe;
  uint8_t *seen;
  struct lf_extremes records;
  struct lead *holders[LF_EXTREMES];
  struct lf_table crashes; // by signature
  struct lead **leads;
  uint32_t count;
  uint64_t bytes;
  const struct lead *mutated; // NULL while inputs from outside are tried
};

static void drop(struct lf_pursuit *pursuit, uint32_t index) {
  struct lead *lead = pursuit->leads[index];
  for (unsigned record = 0; lead->records && record < LF_EXTREMES; record++)
    if (pursuit->holders[record] == lead)
      pursuit->holders[record] = NULL;
  pursuit->bytes -= lead->parent.input.length;
  free(lead->parent.input.data);
  free(lead);
  pursuit->leads[index] = pursuit->leads[--pursuit->count];
}

void lf_engine_drop_pursuit(struct lf_engine *engine, uint32_t probe) {
  struct lf_pursuit *pursuit = engine->pursuits ? engine->pursuits[probe] : NULL;
  if (!pursuit)
    return;
  while (pursuit->count)
    drop(pursuit, 0);
  free((void *)pursuit->leads);
  free(pursuit->seen);
  lf_table_free(&pursuit->crashes);
  free(pursuit);
  engine->pursuits[probe] = NULL;
  engine->pursuit_count--;
}

static struct lf_focus *focus_of(struct lf_engine *engine) {
  return &engine->fuzzed.channel->orders.focus;
}

static struct lf_pursuit *begin(struct lf_engine *engine, uint32_t probe) {
  const struct lf_coverage *coverage = &engine->coverage;
  if (!engine->pursuits)
    engine->pursuits = (struct lf_pursuit **)lf_zeroed(coverage->probe_count * sizeof(void *));
  struct lf_pursuit *pursuit = engine->pursuits[probe];
  if (!pursuit) {
    pursuit = engine->pursuits[probe] = lf_zeroed(sizeof *pursuit);
    *pursuit = (struct lf_pursuit){.probe = probe, .seen = lf_zeroed(coverage->edge_count)};
    lf_clear_extremes(&pursuit->records);
    engine->pursuit_count++;
  }
  struct lf_focus *focus = focus_of(engine);
  focus->probe = probe;
  focus->records = pursuit->records;
  memcpy(focus->seen, pursuit->seen, coverage->edge_count);
  return engine->pursuit = pursuit;
}

static void end(struct lf_engine *engine) {
  struct lf_focus *focus = focus_of(engine);
  engine->pursuit->records = focus->records;
  memcpy(engine->pursuit->seen, focus->seen, engine->coverage.edge_count);
  focus->probe = LF_NO_PROBE;
  engine->pursuit = NULL;
  lf_engine_catch_up(engine);
}

static bool takes_new_edge(struct lf_engine *engine) {
  const struct lf_coverage *coverage = &engine->coverage;
  uint8_t *seen = focus_of(engine)->seen;
  if (!lf_has_news(coverage->run->edges, seen, coverage->edge_count))
    return false;
  for (uint32_t edge = lf_coverage_next_hit(coverage, 0); edge < coverage->edge_count;
       edge = lf_coverage_next_hit(coverage, edge + 1))
    seen[edge] = UINT8_MAX; // how often it is taken is no news here
  return true;
}

static void hand_over_records(struct lf_engine *engine, struct lead *lead) {
  const struct lf_extremes extremes = engine->fuzzed.channel->replies.extremes;
  struct lf_extremes *records = &focus_of(engine)->records;
  for (unsigned index = 0; index < LF_EXTREMES; index++) {
    if (extremes.values[index] <= records->values[index])
      continue;
    records->values[index] = extremes.values[index];
    struct lead **holder = &engine->pursuit->holders[index];
    if (*holder)
      (*holder)->records--;
    *holder = lead;
    lead->records++;
  }
}

void lf_pursuit_judge(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input,
                      const struct lf_result *result, bool has_feedback) {
  struct lf_pursuit *pursuit = engine->pursuit;
  if (!result->passed_focus || lf_ending_of(result->outcome) == LF_ENDED_EARLY)
    return;
  const struct lf_replies *replies = &engine->fuzzed.channel->replies;
  bool is_different = has_feedback && takes_new_edge(engine);
  if (result->outcome == LF_CRASHED)
    is_different |= (*lf_table_at(&pursuit->crashes, result->signature))++ == 0;
  const bool is_extreme = has_feedback && lf_beats(&replies->extremes, &focus_of(engine)->records);
  if (!is_different && !is_extreme)
    return;
  struct lead *lead = lf_zeroed(sizeof *lead);
  lead->parent = (struct lf_parent){.input = {lf_duplicate(input.data, input.length), input.length},
                                    .seed = job->parent,
                                    .cost = lf_full_cost(result)};
  lead->is_different = is_different;
  if (is_extreme)
    hand_over_records(engine, lead);
  // A value may creep up for ever, and must not always be first in line for it.
  if (!is_different && pursuit->mutated)
    lead->spent = pursuit->mutated->spent;
  LF_APPEND(pursuit->leads, pursuit->count, lead);
  pursuit->bytes += input.length;
}

// Lower is sooner. Time is shared, with more for the cheap and for those that hold a record.
static double turn_of(const struct lead *lead) {
  const double cost = (double)lead->parent.cost;
  return ((double)lead->spent + RUNS_PER_PICK * cost) * sqrt(cost) /
         (lead->records ? HOLDERS_FACTOR : 1);
}

static bool is_worth_less(const struct lead *lead, const struct lead *other) {
  return !lead->records != !other->records ? !lead->records : turn_of(lead) > turn_of(other);
}

static void prune(struct lf_engine *engine) {
  struct lf_pursuit *pursuit = engine->pursuit;
  for (uint32_t index = pursuit->count; index-- > 0;)
    if (!pursuit->leads[index]->records && !pursuit->leads[index]->is_different)
      drop(pursuit, index);
  while (pursuit->count > MOST_LEADS ||
         (pursuit->count > 1 && pursuit->bytes * engine->pursuit_count > ALL_LEADS_BYTES)) {
    uint32_t least = 0;
    for (uint32_t index = 1; index < pursuit->count; index++)
      if (is_worth_less(pursuit->leads[index], pursuit->leads[least]))
        least = index;
    drop(pursuit, least);
  }
}

static struct lead *next_lead(const struct lf_pursuit *pursuit) {
  struct lead *next = pursuit->leads[0];
  for (uint32_t index = 1; index < pursuit->count; index++)
    if (turn_of(pursuit->leads[index]) < turn_of(next))
      next = pursuit->leads[index];
  return next;
}

void lf_engine_offer_lead(struct lf_engine *engine, uint32_t probe, const uint8_t *data,
                          uint32_t length, uint32_t seed) {
  const struct lf_job job = {.origin = LF_FROM_PURSUIT, .parent = (int32_t)seed};
  begin(engine, probe);
  lf_runner_run(engine, &job, (struct lf_bytes){(uint8_t *)data, length});
  prune(engine);
  end(engine);
}

static void mutate_next_lead(struct lf_engine *engine, uint64_t fuel) {
  struct lf_pursuit *pursuit = engine->pursuit;
  struct lead *lead = next_lead(pursuit);
  const struct lead *partner = pursuit->leads[lf_random_below(&engine->random, pursuit->count)];
  const uint64_t before = engine->stats.fuel;
  pursuit->mutated = lead;
  lead->parent.partner = partner->parent.input;
  lf_havoc_batch(engine, LF_FROM_PURSUIT, &lead->parent,
                 lf_clamp(fuel / lead->parent.cost, FEWEST_RUNS_PER_PICK, RUNS_PER_PICK));
  pursuit->mutated = NULL;
  lead->spent += engine->stats.fuel - before;
}

// It pauses after each batch, so that second tries and the executor's checks are not put off.
bool lf_engine_pursue(struct lf_engine *engine, uint32_t probe, uint64_t fuel) {
  const struct lf_pursuit *pursuit = engine->pursuits ? engine->pursuits[probe] : NULL;
  if (!pursuit || !pursuit->count)
    return false;
  const uint64_t until = engine->stats.fuel + fuel;
  while (engine->stats.fuel < until && !engine->stats.stopped) {
    begin(engine, probe);
    mutate_next_lead(engine, until - engine->stats.fuel);
    prune(engine);
    end(engine);
  }
  return true;
}
