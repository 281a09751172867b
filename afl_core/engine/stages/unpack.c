// Puts a stream's stored form in the place of its compressed one, and repairs what is around it.
#include <stdlib.h>
#include <string.h>

#include "layouts.h"
#include "repair.h"

static void replace_seed(struct lf_state *state, uint32_t id, struct lf_bytes input) {
  struct lf_seed *seed = lf_corpus_seed(&state->corpus, id);
  free(seed->data);
  seed->data = lf_duplicate(input.data, input.length);
  seed->length = input.length;
}

// With the same path it takes the seed's place. With another, it is kept if that is new.
static bool run_twin(struct lf_engine *engine, uint32_t id, struct lf_bytes twin) {
  const struct lf_run_config config = {.origin = LF_FROM_UNPACK, .parent = (int32_t)id};
  const struct lf_bytes seed = lf_bytes_of(lf_corpus_seed(&engine->state.corpus, id));
  const bool has_run = lf_ran_to_end(lf_runner_run(&engine->runner, &config, seed).outcome);
  const uint64_t path = lf_coverage_path(&engine->state.coverage);
  if (!has_run || !lf_runner_keeps_path(&engine->runner, &config, twin, path))
    return false;
  replace_seed(&engine->state, id, twin);
  return true;
}

static bool unpack(struct lf_engine *engine, const struct lf_parent *parent, struct lf_range old,
                   struct lf_bytes stored) {
  const struct lf_bytes seed = parent->input;
  const uint32_t length = seed.length - (old.end - old.start) + stored.length;
  struct lf_mutation twin = {.length = seed.length, .capacity = lf_max(length, seed.length)};
  twin.data = memcpy(lf_zeroed(twin.capacity), seed.data, seed.length);
  struct lf_layout layout;
  lf_layout_of(engine, seed, &layout);
  // A span's ends are learnt only roughly, so one that holds the middle is taken to hold it all.
  const uint32_t middle = old.start + (old.end - old.start) / 2;
  const uint64_t resized = lf_spans_around(&layout, (struct lf_range){middle, middle + 1});
  for (uint32_t index = 0; index < layout.count; index++) {
    struct lf_span *span = &layout.spans[index];
    const uint32_t shortfall = resized >> index & 1 ? old.end - lf_min(old.end, span->end) : 0;
    span->start += shortfall;
    span->end += shortfall;
  }
  lf_layout_replace(&layout, &twin, old, stored, resized);
  const struct lf_bytes input = {twin.data, twin.length};
  const struct lf_repairer repairer = lf_repairer_for(engine, seed, parent->cost, LF_ALL_CHECKSUMS);
  lf_repair(&repairer, &layout, input);
  lf_layout_remember(engine, input, &layout);
  const bool is_replaced = run_twin(engine, parent->seed, input);
  free(twin.data);
  return is_replaced;
}

enum lf_unpacking lf_engine_unpack(struct lf_engine *engine, uint32_t id, uint32_t start,
                                   uint32_t end, const uint8_t *stored, uint32_t length) {
  const struct lf_parent parent = lf_parent_of(&engine->state, id);
  if (engine->runner.fuzzed.has_mutator ||
      parent.input.length - (end - start) + length > engine->state.settings.longest_input_bytes)
    return LF_UNPACKED_BESIDE;
  const bool is_learnt = lf_layout_learn(engine, &parent);
  const bool is_replaced = unpack(engine, &parent, (struct lf_range){start, end},
                                  (struct lf_bytes){(uint8_t *)stored, length});
  lf_upkeep_run(&engine->upkeep);
  return is_replaced ? LF_UNPACKED_IN_PLACE : is_learnt ? LF_UNPACKED_BESIDE : LF_UNPACK_AGAIN;
}
