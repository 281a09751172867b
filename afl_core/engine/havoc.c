// The havoc stage: random stacks of mutations, a batch at a time.
#include <stdlib.h>
#include <string.h>

#include "engine.h"

enum { VALUES_ODDS = 2 }; // that a mutant which follows heat goes for the watched values; a guess

struct aim {
  struct lf_weights run, values;
};

static uint32_t mutate_into(struct lf_engine *engine, const struct lf_parent *parent,
                            const struct aim *aim, uint8_t *room) {
  const uint32_t capacity = engine->settings.longest_input_bytes;
  const uint32_t other = lf_random_below(&engine->random, engine->corpus.count);
  struct lf_mutation mutation = {.data = room,
                                 .length = lf_min(parent->input.length, capacity),
                                 .capacity = capacity,
                                 .random = &engine->random,
                                 .dictionaries = engine->dictionaries,
                                 .partner = lf_bytes_of(lf_engine_seed(engine, other))};
  if (parent->partner.data && lf_random_one_in(&engine->random, 2))
    mutation.partner = parent->partner;
  memcpy(room, parent->input.data, mutation.length);
  if (aim->run.length && lf_random_below(&engine->random, 100) < engine->settings.heat_percent)
    mutation.weights = aim->run;
  if (mutation.weights.length && aim->values.length &&
      lf_random_one_in(&engine->random, VALUES_ODDS)) {
    mutation.weights = aim->values;
    lf_mutate_values(&mutation);
  } else {
    lf_mutate(&mutation);
  }
  return mutation.length;
}

static uint32_t fill_batch(struct lf_engine *engine, const struct lf_parent *parent,
                           uint32_t runs) {
  struct aim aim = {0};
  if (parent->heat)
    aim = (struct aim){lf_heat_weights(parent->heat, LF_ALTERS_RUN),
                       lf_heat_weights(parent->heat, LF_ALTERS_VALUES)};
  uint32_t added = 0;
  for (uint8_t *room = NULL;
       added < runs && (room = lf_runner_room(engine, engine->settings.longest_input_bytes));
       added++)
    lf_executor_add(&engine->fuzzed, mutate_into(engine, parent, &aim, room));
  free(aim.run.sums);
  free(aim.values.sums);
  return added;
}

uint32_t lf_havoc_batch(struct lf_engine *engine, enum lf_origin origin,
                        const struct lf_parent *parent, uint32_t runs) {
  const struct lf_job job = {
      .origin = origin, .parent = parent->seed, .parent_cost = parent->cost, .mutated = parent};
  const uint32_t custom = lf_custom_fill_batch(engine, parent->input, runs);
  const uint32_t added = custom ? custom : fill_batch(engine, parent, runs);
  lf_runner_flush(engine, &job);
  return added;
}

void lf_havoc_learn(const struct lf_engine *engine, const struct lf_parent *parent,
                    struct lf_bytes mutant, const struct lf_result *result) {
  const bool effects[LF_EFFECTS] = {
      [LF_ALTERS_RUN] = result->path != parent->path || lf_full_cost(result) != parent->cost,
      [LF_ALTERS_VALUES] = result->values != parent->values,
      [LF_SPOILS_RUN] = lf_ending_of(result->outcome) == LF_ENDED_EARLY ||
                        (engine->pursuit && !result->passed_focus),
  };
  if (parent->heat)
    lf_heat_learn(parent->heat, parent->input, mutant, effects);
}

struct lf_heat *lf_havoc_heat(struct lf_engine *engine, uint32_t id) {
  struct lf_entry *entry = engine->corpus.entries[id];
  if (entry->heat.chances && entry->heat.length == entry->seed.length)
    return &entry->heat;
  const struct lf_entry *known = entry;
  while (known->parent >= 0 && (known == entry || !known->heat.chances))
    known = engine->corpus.entries[known->parent];
  lf_heat_free(&entry->heat);
  entry->heat = lf_heat_inherit(lf_bytes_of(&entry->seed), &known->heat, lf_bytes_of(&known->seed));
  return &entry->heat;
}

void lf_engine_havoc(struct lf_engine *engine, uint32_t id, uint32_t runs) {
  const struct lf_seed *seed = lf_engine_seed(engine, id);
  const struct lf_parent parent = {.input = lf_bytes_of(seed),
                                   .seed = (int32_t)id,
                                   .cost = seed->cost,
                                   .path = seed->path,
                                   .heat = engine->settings.heat_percent ? lf_havoc_heat(engine, id)
                                                                         : NULL};
  while (runs > 0 && !engine->stats.stopped) {
    runs -= lf_havoc_batch(engine, LF_FROM_HAVOC, &parent, runs);
    lf_engine_catch_up(engine);
  }
}
