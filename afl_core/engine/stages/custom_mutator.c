#include "custom_mutator.h"

#include <string.h>

enum {
  LEAST_CAPACITY = 4096, // libFuzzer's default; a mutator may fill all that it is offered
  CROSSOVER_ODDS = 8,    // that a batch comes from a crossover with no mutator beside it; a guess
};

static void add_tokens(struct lf_state *state, struct lf_batch *batch) {
  for (unsigned turn = 0; turn < LF_BATCH_INPUTS; turn++) {
    const struct lf_dictionary *source = &state->dictionaries[turn % LF_DICTIONARIES];
    if (source->count)
      lf_batch_add_copy(batch, source->tokens[lf_random_below(&state->random, source->count)]);
  }
}

// Returns how many mutants it made.
static uint32_t run_mutator(struct lf_runner *runner, struct lf_bytes parent, uint32_t count,
                            uint32_t capacity) {
  struct lf_state *state = runner->state;
  struct lf_batch *batch = &runner->batch;
  const uint32_t partner = lf_random_below(&state->random, state->corpus.count);
  if (!lf_batch_add_copy(batch, (struct lf_bytes){parent.data, lf_min(parent.length, capacity)}) ||
      !lf_batch_add_copy(batch, lf_bytes_of(lf_corpus_seed(&state->corpus, partner))))
    return 0;
  add_tokens(state, batch);
  lf_batch_order_mutants(batch, count, capacity, lf_random_next(&state->random));
  if (!lf_runner_run_uncounted(runner, batch, INT64_MAX))
    return 0;
  state->stats.mutator_failures += lf_batch_result(batch, 0).outcome != LF_EXITED;
  return lf_batch_mutant_count(batch);
}

uint32_t lf_custom_fill_batch(struct lf_runner *runner, struct lf_bytes parent, uint32_t runs) {
  struct lf_state *state = runner->state;
  if (!runner->fuzzed.has_mutator &&
      !(runner->fuzzed.has_crossover && lf_random_one_in(&state->random, CROSSOVER_ODDS)))
    return 0;
  const uint32_t capacity = lf_min(lf_max(LEAST_CAPACITY, UINT64_C(2) * parent.length),
                                   state->settings.longest_input_bytes);
  const uint32_t wanted = lf_min(lf_min(runs, LF_BATCH_INPUTS), LF_BATCH_BYTES / capacity);
  const uint32_t made = run_mutator(runner, parent, wanted, capacity);
  lf_batch_clear(&runner->batch);
  uint32_t added = 0;
  for (uint8_t *room = NULL; added < made && (room = lf_runner_room(runner, capacity)); added++) {
    const struct lf_bytes mutant = lf_batch_mutant(&runner->batch, added);
    memcpy(room, mutant.data, mutant.length);
    lf_runner_add(runner, mutant.length);
  }
  return added;
}
