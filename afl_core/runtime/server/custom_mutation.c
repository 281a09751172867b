// Makes inputs with a harness's own mutator and crossover, as protocol.h describes.
#include <stdlib.h>

#include "mutators.h"
#include "server.h"

enum { LONGEST_CHAIN = 5 }; // of mutants that build on each other; libFuzzer's default

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
    __attribute__((weak));
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t capacity, unsigned seed)
    __attribute__((weak));

static struct lf_random randomness;
static struct lf_dictionary dictionaries[LF_DICTIONARIES];

void lf_custom_mutation_announce(void) {
  lf_channel->replies.has_mutator = LLVMFuzzerCustomMutator != NULL;
  lf_channel->replies.has_crossover = LLVMFuzzerCustomCrossOver != NULL;
}

// No partner is spliced in: it is in the harness's outer format, and `data` is not.
LF_REPLACEABLE size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity) {
  struct lf_mutation mutation = {.data = data,
                                 .length = lf_min(size, capacity),
                                 .capacity = lf_min(capacity, LF_BATCH_BYTES),
                                 .random = &randomness,
                                 .dictionaries = dictionaries};
  lf_mutate(&mutation);
  return mutation.length;
}

static struct lf_bytes ordered(uint32_t index) {
  struct lf_orders *orders = &lf_channel->orders;
  return (struct lf_bytes){orders->bytes + orders->inputs[index].offset,
                           orders->inputs[index].length};
}

static size_t mutate(struct lf_bytes parent, uint8_t *out, size_t capacity) {
  const unsigned seed = (unsigned)lf_random_next(&randomness);
  if (LLVMFuzzerCustomMutator && !(LLVMFuzzerCustomCrossOver && seed % 2))
    return LLVMFuzzerCustomMutator(lf_raw_copy(out, parent.data, parent.length), parent.length,
                                   capacity, (unsigned)lf_random_next(&randomness));
  const struct lf_bytes partner = ordered(LF_PARTNER_INPUT);
  return LLVMFuzzerCustomCrossOver(parent.data, parent.length, partner.data, partner.length, out,
                                   capacity, (unsigned)lf_random_next(&randomness));
}

void lf_custom_mutation_run(void) {
  const struct lf_mutation_order *order = &lf_channel->orders.mutation;
  struct lf_mutants *mutants = &lf_channel->replies.mutants;
  static struct lf_bytes tokens[LF_BATCH_INPUTS];
  for (uint32_t index = 0; index < order->token_count; index++)
    tokens[index] = ordered(LF_FIRST_TOKEN_INPUT + index);
  dictionaries[LF_PROGRAM_TOKENS] = (struct lf_dictionary){tokens, order->token_count};
  randomness.counter = order->random_seed;
  srand((unsigned)order->random_seed); // or a mutator that uses rand() repeats itself in each batch

  uint8_t *out = lf_heap_allocate(order->capacity, 0, LF_FROM_MALLOC, true);
  struct lf_bytes parent = {0};
  for (uint32_t turn = 0; out && turn < order->count; turn++) {
    if (turn % LONGEST_CHAIN == 0)
      parent = ordered(LF_PARENT_INPUT);
    const size_t length = mutate(parent, out, order->capacity);
    if (length == 0 || length > order->capacity) // libFuzzer's sign of failure
      continue;
    parent = (struct lf_bytes){mutants->bytes + (size_t)mutants->count * order->capacity, length};
    lf_raw_copy(parent.data, out, length);
    mutants->lengths[mutants->count] = length;
    atomic_signal_fence(memory_order_release); // this process may be killed at any instant
    mutants->count++;
  }
}
