#include "cold_check.h"

#include <stdlib.h>

// Guesses.
enum {
  REPEATS = 3,                // of both runs, before a difference is blamed on the start
  NEW_WORKERS_COST = 4000000, // a cold one, and then a warm one again
  FREE_COST = 100000000,
  NEWS_SHARE_DIVISOR = 8,
  OLD_SEED_SHARE_DIVISOR = 256,
};

struct trace {
  uint32_t outcome;
  uint8_t *hits; // whether each edge, and then each probe, was passed
};

static uint32_t trace_length(const struct lf_coverage *coverage) {
  return coverage->edge_count + coverage->probe_count;
}

// Hit counts are left out, since they may follow from addresses.
static struct trace trace_of(struct lf_runner *runner, struct lf_bytes input, bool is_cold) {
  const struct lf_coverage *coverage = &runner->state->coverage;
  const struct lf_maps *run = coverage->run, *of_set_up = runner->fuzzed.of_set_up;
  const struct trace trace = {lf_runner_run_for_check(runner, input, is_cold),
                              lf_zeroed(trace_length(coverage))};
  for (uint32_t edge = 0; edge < coverage->edge_count; edge++)
    trace.hits[edge] = run->edges[edge] && !of_set_up->edges[edge] && !coverage->unstable[edge];
  for (uint32_t probe = 0; probe < coverage->probe_count; probe++)
    trace.hits[coverage->edge_count + probe] = run->probes[probe] && !of_set_up->probes[probe];
  return trace;
}

static bool has_ended(struct trace trace) {
  return lf_ran_to_end(trace.outcome) || trace.outcome == LF_CRASHED;
}

static uint64_t cost_of_check(const struct lf_runner *runner) {
  return runner->warm_start.set_up_cost + NEW_WORKERS_COST;
}

static bool can_afford(const struct lf_cold_check *check, const struct lf_runner *runner,
                       bool is_news) {
  const uint64_t fuel = runner->state->stats.fuel;
  return check->spent + cost_of_check(runner) <=
         (is_news ? FREE_COST + fuel / NEWS_SHARE_DIVISOR : fuel / OLD_SEED_SHARE_DIVISOR);
}

// Whether the two starts differ in the same way each time.
static bool differs(struct lf_cold_check *check, struct lf_runner *runner, struct lf_bytes input) {
  const uint32_t length = trace_length(&runner->state->coverage);
  int8_t *gaps = lf_zeroed(length);
  bool differs = true, outcome_differs = true;
  for (unsigned repeat = 0; repeat < REPEATS && differs; repeat++) {
    const struct trace warm = trace_of(runner, input, false), cold = trace_of(runner, input, true);
    check->spent += cost_of_check(runner);
    outcome_differs &= warm.outcome != cold.outcome;
    differs = outcome_differs;
    for (uint32_t index = 0; index < length; index++) {
      const int gap = warm.hits[index] - cold.hits[index];
      gaps[index] = (int8_t)(repeat == 0 || gaps[index] == gap ? gap : 0);
      differs |= gaps[index] != 0;
    }
    differs &= has_ended(warm) && has_ended(cold);
    free(warm.hits);
    free(cold.hits);
  }
  free(gaps);
  return differs;
}

// What warm runs have passed and nobody has been told yet is for cold runs to pass again.
static void withdraw_probes(const struct lf_cold_check *check, struct lf_state *state) {
  const struct lf_coverage *coverage = &state->coverage;
  for (uint32_t probe = 0; probe < coverage->probe_count; probe++) {
    if (check->probes[probe].is_told)
      continue;
    for (int ending = 0; ending < LF_ENDINGS; ending++)
      coverage->seen[ending].probes[probe] = 0;
    for (size_t index = 0; index < state->events.count; index++)
      if (state->events.items[index].probes)
        state->events.items[index].probes[probe] = 0;
  }
}

static void check_input(struct lf_cold_check *check, struct lf_runner *runner,
                        struct lf_bytes input, struct lf_run_config config) {
  if (!differs(check, runner, input))
    return;
  lf_warm_start_give_up(&runner->warm_start, &runner->usual_allowance);
  if (runner->fuzzed.is_harness)
    withdraw_probes(check, runner->state);
  config.allowance = LF_FULL_ALLOWANCE;
  lf_runner_run(runner, &config, input); // it may have a bug that needs the first call
}

// A harness's earlier calls may be why it passes a step or crashes. A reach must be sure.
static bool needs_check(const struct lf_cold_check *check, const struct lf_runner *runner,
                        const struct lf_event *event) {
  bool is_news = event->kind == LF_EVENT_CRASH;
  for (uint32_t probe = 0; event->probes && probe < runner->state->coverage.probe_count; probe++) {
    if (!event->probes[probe] || check->probes[probe].is_told ||
        runner->fuzzed.of_set_up->probes[probe])
      continue;
    if (check->probes[probe].is_target)
      return true;
    is_news = true;
  }
  return is_news && can_afford(check, runner, true);
}

static void check_events(struct lf_cold_check *check, struct lf_runner *runner) {
  const struct lf_events *events = &runner->state->events;
  const uint32_t probe_count = runner->state->coverage.probe_count;
  const size_t first = lf_max(check->checked_events, events->freed_count) - events->freed_count;
  for (size_t index = first; index < events->count; index++) {
    const struct lf_event event = events->items[index];
    if (runner->warm_start.set_up_cost && needs_check(check, runner, &event))
      check_input(check, runner, (struct lf_bytes){event.data, event.length},
                  (struct lf_run_config){.origin = event.origin, .parent = event.parent});
    for (uint32_t probe = 0; event.probes && probe < probe_count; probe++)
      check->probes[probe].is_told |= event.probes[probe] != 0;
  }
  check->checked_events = events->freed_count + events->count;
}

static void note_new_seeds(struct lf_cold_check *check, struct lf_runner *runner) {
  const struct lf_corpus *corpus = &runner->state->corpus;
  for (; check->known_seeds < corpus->count; check->known_seeds++) {
    const struct lf_seed *seed = lf_corpus_seed(corpus, check->known_seeds);
    lf_runner_warm_up_if_due(runner, lf_bytes_of(seed), false, seed->cost);
    if (runner->fuzzed.is_harness || check->known_seeds == 0)
      LF_APPEND(check->waiting, check->waiting_count, check->known_seeds);
  }
}

// The newest of those that wait, or else each in turn, within a share of what the campaign spends.
static void check_a_seed(struct lf_cold_check *check, struct lf_runner *runner) {
  const struct lf_state *state = runner->state;
  if (!state->corpus.count || !can_afford(check, runner, check->waiting_count > 0))
    return;
  const uint32_t id = check->waiting_count ? check->waiting[--check->waiting_count]
                                           : check->turn++ % state->corpus.count;
  const struct lf_seed *seed = lf_corpus_seed(&state->corpus, id);
  check->spent += 2 * seed->cost;
  check_input(check, runner, lf_bytes_of(seed),
              (struct lf_run_config){.origin = LF_FROM_HAVOC, .parent = (int32_t)id});
}

void lf_cold_check_init(struct lf_cold_check *check, uint32_t probe_count) {
  *check = (struct lf_cold_check){.probes = lf_zeroed(probe_count * sizeof *check->probes)};
}

void lf_cold_check_if_due(struct lf_cold_check *check, struct lf_runner *runner) {
  if (runner->warm_start.is_ruled_out || runner->state->stats.stopped)
    return;
  if (runner->warm_start.set_up_cost && !lf_server_set_up_cost(&runner->fuzzed)) // it has died
    lf_warm_start_give_up(&runner->warm_start, &runner->usual_allowance);
  if (runner->fuzzed.is_harness)
    check_events(check, runner);
  note_new_seeds(check, runner);
  if (runner->warm_start.set_up_cost)
    check_a_seed(check, runner);
}

void lf_cold_check_free(struct lf_cold_check *check) {
  free(check->waiting);
  free(check->probes);
}
