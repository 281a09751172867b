#include "havoc.h"

#include <string.h>

#include "custom_mutator.h"
#include "text_havoc.h"

static uint32_t mutate_into(struct lf_engine *engine, const struct lf_parent *parent,
                            uint8_t *room) {
  const uint32_t capacity = engine->state.settings.longest_input_bytes;
  const uint32_t partner = lf_random_below(&engine->state.random, engine->state.corpus.count);
  struct lf_mutation mutation = {.data = room,
                                 .length = lf_min(parent->input.length, capacity),
                                 .capacity = capacity,
                                 .random = &engine->state.random,
                                 .dictionaries = engine->state.dictionaries,
                                 .partner =
                                     lf_bytes_of(lf_corpus_seed(&engine->state.corpus, partner))};
  if (parent->partner.data && lf_random_one_in(&engine->state.random, 2))
    mutation.partner = parent->partner;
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
  const uint64_t fuel = state->stats.fuel, seeds = state->corpus.count;
  uint32_t added = lf_custom_fill_batch(&engine->runner, parent->input, runs);
  const bool is_text = !added && lf_text_suits(engine, parent->input);
  const bool by_text = is_text && lf_text_is_due(engine);
  if (by_text)
    added = lf_text_fill_batch(engine, parent->input, parent->partner, runs);
  else if (!added)
    added = fill_batch(engine, parent, runs);
  lf_runner_flush(&engine->runner, &config);
  if (is_text)
    lf_text_note_yield(engine, by_text,
                       (struct lf_yield){(double)(state->corpus.count - seeds),
                                         (double)(state->stats.fuel - fuel)});
  return added;
}

void lf_engine_havoc(struct lf_engine *engine, uint32_t id, uint32_t runs) {
  const struct lf_seed *seed = lf_corpus_seed(&engine->state.corpus, id);
  const struct lf_parent parent = {
      .input = lf_bytes_of(seed), .seed = (int32_t)id, .cost = seed->cost};
  while (runs > 0 && !engine->state.stats.stopped) {
    runs -= lf_havoc_batch(engine, LF_FROM_HAVOC, &parent, runs);
    lf_upkeep_run(&engine->upkeep);
  }
}
