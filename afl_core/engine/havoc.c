// The havoc stage: random stacks of mutators, in batches.
#include <string.h>

#include "engine.h"

static uint32_t mutate_into(struct lf_engine *engine, const struct lf_parent *parent,
                            uint8_t *room) {
  const uint32_t capacity = engine->settings.longest_input_bytes;
  const uint32_t partner = lf_random_below(&engine->random, engine->corpus.count);
  struct lf_mutation mutation = {.data = room,
                                 .length = lf_min(parent->input.length, capacity),
                                 .capacity = capacity,
                                 .random = &engine->random,
                                 .dictionaries = engine->dictionaries,
                                 .partner = lf_bytes_of(lf_engine_seed(engine, partner))};
  if (parent->partner.data && lf_random_one_in(&engine->random, 2))
    mutation.partner = parent->partner;
  memcpy(room, parent->input.data, mutation.length);
  lf_mutate(&mutation);
  return mutation.length;
}

static uint32_t fill_batch(struct lf_engine *engine, const struct lf_parent *parent,
                           uint32_t runs) {
  uint32_t added = 0;
  for (uint8_t *room = NULL;
       added < runs && (room = lf_runner_room(engine, engine->settings.longest_input_bytes));
       added++)
    lf_executor_add(&engine->fuzzed, mutate_into(engine, parent, room));
  return added;
}

uint32_t lf_havoc_batch(struct lf_engine *engine, enum lf_origin origin,
                        const struct lf_parent *parent, uint32_t runs) {
  const struct lf_job job = {.origin = origin, .parent = parent->seed, .parent_cost = parent->cost};
  const uint32_t custom = lf_custom_fill_batch(engine, parent->input, runs);
  const uint32_t added = custom ? custom : fill_batch(engine, parent, runs);
  lf_runner_flush(engine, &job);
  return added;
}

void lf_engine_havoc(struct lf_engine *engine, uint32_t id, uint32_t runs) {
  const struct lf_seed *seed = lf_engine_seed(engine, id);
  const struct lf_parent parent = {
      .input = lf_bytes_of(seed), .seed = (int32_t)id, .cost = seed->cost};
  while (runs > 0 && !engine->stats.stopped) {
    runs -= lf_havoc_batch(engine, LF_FROM_HAVOC, &parent, runs);
    lf_engine_catch_up(engine);
  }
}
