#include "batch.h"

#include <string.h>

#include "protocol.h"

static struct lf_orders *orders_of(const struct lf_batch *batch) {
  return &batch->server->channel->orders;
}

static struct lf_replies *replies_of(const struct lf_batch *batch) {
  return &batch->server->channel->replies;
}

static uint32_t used_bytes(const struct lf_batch *batch) {
  const struct lf_orders *orders = orders_of(batch);
  const uint32_t count = batch->count;
  return count ? orders->inputs[count - 1].offset + orders->inputs[count - 1].length : 0;
}

void lf_batch_clear(struct lf_batch *batch) {
  batch->count = batch->done = 0;
  orders_of(batch)->count = orders_of(batch)->mutation.count = 0;
}

uint8_t *lf_batch_room(const struct lf_batch *batch, uint32_t most_bytes) {
  if (batch->count == LF_BATCH_INPUTS || most_bytes > LF_BATCH_BYTES - used_bytes(batch))
    return NULL;
  return orders_of(batch)->bytes + used_bytes(batch);
}

void lf_batch_add(struct lf_batch *batch, uint32_t length) {
  struct lf_orders *orders = orders_of(batch);
  orders->inputs[batch->count].offset = used_bytes(batch);
  orders->inputs[batch->count++].length = length;
}

bool lf_batch_add_copy(struct lf_batch *batch, struct lf_bytes input) {
  uint8_t *room = lf_batch_room(batch, input.length);
  if (room) {
    memcpy(room, input.data, input.length);
    lf_batch_add(batch, input.length);
  }
  return room;
}

struct lf_bytes lf_batch_input(const struct lf_batch *batch, uint32_t index) {
  struct lf_orders *orders = orders_of(batch);
  return (struct lf_bytes){orders->bytes + orders->inputs[index].offset,
                           orders->inputs[index].length};
}

struct lf_result lf_batch_result(const struct lf_batch *batch, uint32_t index) {
  return replies_of(batch)->results[index];
}

void lf_batch_order_mutants(struct lf_batch *batch, uint32_t count, uint32_t capacity,
                            uint64_t random_seed) {
  const uint32_t token_count = batch->count - LF_FIRST_TOKEN_INPUT;
  orders_of(batch)->mutation =
      (struct lf_mutation_order){count, capacity, token_count, random_seed};
  replies_of(batch)->mutants.count = 0;
  batch->count = 1;
}

uint32_t lf_batch_mutant_count(const struct lf_batch *batch) {
  return lf_min(replies_of(batch)->mutants.count, orders_of(batch)->mutation.count);
}

struct lf_bytes lf_batch_mutant(const struct lf_batch *batch, uint32_t index) {
  struct lf_mutants *mutants = &replies_of(batch)->mutants;
  const uint32_t capacity = orders_of(batch)->mutation.capacity;
  return (struct lf_bytes){mutants->bytes + (size_t)index * capacity,
                           lf_min(mutants->lengths[index], capacity)};
}
