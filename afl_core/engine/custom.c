// Has a harness's own mutator fill a batch.
#include <string.h>

#include "engine.h"

enum {
  LEAST_CAPACITY = 4096, // libFuzzer's default; a mutator may fill all that it is offered
  CROSSOVER_ODDS = 8,    // that a batch comes from a crossover with no mutator beside it; a guess
};

static bool add(struct lf_executor *executor, struct lf_bytes input) {
  uint8_t *room = lf_executor_room(executor, input.length);
  if (room) {
    memcpy(room, input.data, input.length);
    lf_executor_add(executor, input.length);
  }
  return room;
}

static uint32_t add_tokens(struct lf_engine *engine) {
  uint32_t count = 0;
  for (unsigned turn = 0; turn < LF_BATCH_INPUTS; turn++) {
    const struct lf_dictionary *source = &engine->dictionaries[turn % LF_DICTIONARIES];
    if (source->count)
      count +=
          add(&engine->fuzzed, source->tokens[lf_random_below(&engine->random, source->count)]);
  }
  return count;
}

// False if the mutator's run did not take place.
static bool order_mutants(struct lf_engine *engine, struct lf_bytes parent, uint32_t count,
                          uint32_t capacity) {
  struct lf_executor *executor = &engine->fuzzed;
  struct lf_orders *orders = &executor->channel->orders;
  const uint32_t partner = lf_random_below(&engine->random, engine->corpus.count);
  if (!add(executor, (struct lf_bytes){parent.data, lf_min(parent.length, capacity)}) ||
      !add(executor, lf_bytes_of(lf_engine_seed(engine, partner))))
    return false;
  const uint32_t token_count = add_tokens(engine);
  orders->mutation =
      (struct lf_mutation_order){count, capacity, token_count, lf_random_next(&engine->random)};
  orders->count = 1;
  executor->channel->replies.mutants.count = 0;
  return lf_runner_run_aside(engine, executor, INT64_MAX);
}

uint32_t lf_custom_fill_batch(struct lf_engine *engine, struct lf_bytes parent, uint32_t runs) {
  struct lf_executor *executor = &engine->fuzzed;
  const struct lf_replies *replies = &executor->channel->replies;
  if (!executor->has_mutator &&
      !(executor->has_crossover && lf_random_one_in(&engine->random, CROSSOVER_ODDS)))
    return 0;
  const uint32_t capacity = lf_min(lf_max(LEAST_CAPACITY, UINT64_C(2) * parent.length),
                                   engine->settings.longest_input_bytes);
  const uint32_t wanted = lf_min(lf_min(runs, LF_BATCH_INPUTS), LF_BATCH_BYTES / capacity);
  const bool has_run = order_mutants(engine, parent, wanted, capacity);
  executor->channel->orders.mutation.count = 0;
  lf_executor_clear(executor);
  const uint32_t made = has_run ? lf_min(replies->mutants.count, wanted) : 0;
  engine->stats.mutator_failures += has_run && replies->results[0].outcome != LF_EXITED;
  uint32_t added = 0;
  for (uint8_t *room = NULL; added < made && (room = lf_runner_room(engine, capacity)); added++) {
    const uint32_t length = lf_min(replies->mutants.lengths[added], capacity);
    memcpy(room, replies->mutants.bytes + (size_t)added * capacity, length);
    lf_executor_add(executor, length);
  }
  return added;
}
