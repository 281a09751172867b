#include "havoc.h"

#include <string.h>

#include "binary_havoc.h"
#include "custom_mutator.h"
#include "text_havoc.h"

static uint32_t mutate_into(struct lf_engine *engine, const struct lf_parent *parent,
                            uint8_t *room) {
  const uint32_t capacity = engine->state.settings.longest_input_bytes;
  struct lf_mutation mutation = {.data = room,
                                 .length = lf_min(parent->input.length, capacity),
                                 .capacity = capacity,
                                 .random = &engine->state.random,
                                 .dictionaries = engine->state.dictionaries,
                                 .partner = lf_choose_partner(&engine->state, parent)};
  memcpy(room, parent->input.data, mutation.length);
  lf_mutate(&mutation);
  return mutation.length;
}

static uint32_t fill_batch(struct lf_engine *engine, const struct lf_parent *parent,
                           uint32_t runs) {
  uint32_t added = 0;
  for (uint8_t *room = NULL;
       added < runs &&
       (room = lf_runner_room(&engine->runner, engine->state.settings.longest_input_bytes));
       added++)
    lf_runner_add(&engine->runner, mutate_into(engine, parent, room));
  return added;
}

uint32_t lf_havoc_batch(struct lf_engine *engine, enum lf_origin origin,
                        const struct lf_parent *parent, uint32_t runs) {
  const struct lf_run_config config = {
      .origin = origin, .parent = parent->seed, .parent_cost = parent->cost};
  const struct lf_state *state = &engine->state;
  uint32_t added = lf_custom_fill_batch(&engine->runner, parent->input, runs);
  const bool is_binary = !added && lf_binary_suits(engine, parent);
  const bool is_text = !added && lf_text_suits(engine, parent->input);
  const bool by_binary = is_binary && lf_binary_is_due(engine);
  const bool by_text = is_text && !by_binary && lf_text_is_due(engine);
  const uint64_t fuel = state->stats.fuel, seeds = state->corpus.count;
  if (by_binary) {
    added = lf_binary_run_batch(engine, &config, parent, runs);
  } else {
    if (by_text)
      added = lf_text_fill_batch(engine, parent->input, parent->partner, runs);
    else if (!added)
      added = fill_batch(engine, parent, runs);
    lf_runner_flush(&engine->runner, &config);
  }
  const struct lf_yield yield = {(double)(state->corpus.count - seeds),
                                 (double)(state->stats.fuel - fuel)};
  if (is_binary)
    lf_binary_note_yield(engine, by_binary, yield);
  if (is_text && !by_binary)
    lf_text_note_yield(engine, by_text, yield);
  return added;
}

void lf_engine_havoc(struct lf_engine *engine, uint32_t id, uint32_t runs) {
  const struct lf_parent parent = lf_parent_of(&engine->state, id);
  while (runs > 0 && !engine->state.stats.stopped) {
    runs -= lf_havoc_batch(engine, LF_FROM_HAVOC, &parent, runs);
    lf_upkeep_run(&engine->upkeep);
  }
}
