// The havoc stage: random stacks of mutators, in batches.
#include <string.h>

#include "engine.h"

static uint32_t mutate_into(struct lf_engine *engine, const struct lf_seed *seed, uint8_t *room) {
  const uint32_t capacity = engine->settings.longest_input_bytes;
  const uint32_t partner = lf_random_below(&engine->random, engine->corpus.count);
  struct lf_mutation mutation = {.data = room,
                                 .length = lf_min(seed->length, capacity),
                                 .capacity = capacity,
                                 .random = &engine->random,
                                 .dictionaries = engine->dictionaries,
                                 .partner = lf_bytes_of(lf_engine_seed(engine, partner))};
  memcpy(room, seed->data, mutation.length);
  lf_mutate(&mutation);
  return mutation.length;
}

static uint32_t fill_batch(struct lf_engine *engine, const struct lf_seed *seed, uint32_t runs) {
  uint32_t added = 0;
  for (uint8_t *room = NULL;
       added < runs && (room = lf_runner_room(engine, engine->settings.longest_input_bytes));
       added++)
    lf_executor_add(&engine->fuzzed, mutate_into(engine, seed, room));
  return added;
}

void lf_engine_havoc(struct lf_engine *engine, uint32_t id, uint32_t runs) {
  const struct lf_seed *seed = lf_engine_seed(engine, id);
  const struct lf_job job = {.origin = LF_FROM_HAVOC, .parent = (int32_t)id};
  while (runs > 0 && !engine->stats.stopped) {
    const uint32_t custom = lf_custom_fill_batch(engine, seed, runs);
    runs -= custom ? custom : fill_batch(engine, seed, runs);
    lf_runner_flush(engine, &job);
    lf_engine_catch_up(engine);
  }
}
