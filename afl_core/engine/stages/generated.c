// Runs the outputs of a user's generator, and says what is new about each.
//
// They are judged against each other alone. What mutating bytes has found, or another worker, or
// an earlier command, says nothing about which draws are worth varying.
#include <stdlib.h>

#include "novelty.h"
#include "pursuit.h"

// What the outputs that passed one step have shown.
struct standard {
  struct lf_watched records;
  uint8_t *seen;
};

struct generated {
  uint8_t *seen; // edges' buckets
  struct standard **by_probe;
  uint32_t probe_count;
};

static void forget(struct generated *generated, uint32_t probe) {
  if (generated->by_probe[probe])
    free(generated->by_probe[probe]->seen);
  free(generated->by_probe[probe]);
  generated->by_probe[probe] = NULL;
}

static void free_generated(void *data) {
  struct generated *generated = data;
  for (uint32_t probe = 0; probe < generated->probe_count; probe++)
    forget(generated, probe);
  free((void *)generated->by_probe);
  free(generated->seen);
}

static struct generated *generated_of(struct lf_engine *engine) {
  static const struct lf_stage_type type = {sizeof(struct generated), free_generated};
  struct generated *generated = lf_stage_data(engine, &type);
  if (!generated->seen) {
    generated->seen = lf_zeroed(engine->state.coverage.edge_count);
    generated->probe_count = engine->state.coverage.probe_count;
    generated->by_probe = (struct standard **)lf_zeroed(generated->probe_count * sizeof(void *));
  }
  return generated;
}

static struct standard *standard_of(struct lf_engine *engine, uint32_t probe) {
  struct standard **standard = &generated_of(engine)->by_probe[probe];
  if (!*standard) {
    *standard = lf_zeroed(sizeof **standard);
    (*standard)->seen = lf_zeroed(engine->state.coverage.edge_count);
    lf_clear_extremes(&(*standard)->records);
  }
  return *standard;
}

static bool merge_edges(const struct lf_coverage *coverage, uint8_t *seen, bool counts_matter) {
  bool is_new = false;
  for (uint32_t edge = lf_coverage_next_hit(coverage, 0); edge < coverage->edge_count;
       edge = lf_coverage_next_hit(coverage, edge + 1)) {
    const uint8_t bucket = counts_matter ? lf_bucket(coverage->run->edges[edge]) : 1;
    is_new |= (bucket & ~seen[edge]) && !coverage->unstable[edge];
    seen[edge] |= bucket;
  }
  return is_new;
}

static void judge_at_step(struct lf_engine *engine, struct standard *standard,
                          struct lf_generated_news *news) {
  const struct lf_watched *shown = engine->runner.fuzzed.watched;
  news->is_new_at_step = merge_edges(&engine->state.coverage, standard->seen, false);
  for (unsigned index = 0; index < LF_FEATURES; index++) {
    news->is_new_at_step |= shown->features[index] && !standard->records.features[index];
    standard->records.features[index] |= shown->features[index];
  }
  for (int32_t record = LF_EXTREMES; record-- > 0;) // the most telling are the first
    if (shown->extremes[record] > standard->records.extremes[record]) {
      standard->records.extremes[record] = shown->extremes[record];
      news->record = record;
    }
}

struct lf_generated_news lf_engine_try_generated(struct lf_engine *engine, const uint8_t *data,
                                                 uint32_t length, int32_t probe) {
  // The first seed stands in for its parent. It is first in line for a retry if it is cut short.
  const struct lf_run_config config = {.origin = LF_FROM_GENERATOR, .had_news = true};
  struct lf_focus *focus = engine->runner.fuzzed.focus;
  if (probe >= 0) {
    focus->probe = probe;
    focus->signals = lf_pursuit_signals(engine);
  }
  length = lf_min(length, engine->state.settings.longest_input_bytes);
  const struct lf_result result =
      lf_runner_run(&engine->runner, &config, (struct lf_bytes){(uint8_t *)data, length});
  focus->probe = LF_NO_PROBE;
  struct lf_generated_news news = {.record = -1};
  if (lf_ran_to_end(result.outcome)) {
    news.has_new_edge = merge_edges(&engine->state.coverage, generated_of(engine)->seen, true);
    if (probe >= 0 && result.passed_focus)
      judge_at_step(engine, standard_of(engine, probe), &news);
  }
  lf_upkeep_run(&engine->upkeep);
  return news;
}

void lf_engine_forget_generated(struct lf_engine *engine, uint32_t probe) {
  forget(generated_of(engine), probe);
}
