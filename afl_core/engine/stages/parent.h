// An input that havoc works on.
#ifndef LEOFUZZ_PARENT_H
#define LEOFUZZ_PARENT_H

#include "stage.h"

struct lf_parent {
  struct lf_bytes input;
  int32_t seed; // itself, or its nearest ancestor in the queue
  uint64_t cost;
  struct lf_bytes partner; // for splicing, beside the queue's seeds; or empty
};

static inline struct lf_parent lf_parent_of(const struct lf_state *state, uint32_t id) {
  const struct lf_seed *seed = lf_corpus_seed(&state->corpus, id);
  return (struct lf_parent){.input = lf_bytes_of(seed), .seed = (int32_t)id, .cost = seed->cost};
}

static inline struct lf_bytes lf_choose_partner(struct lf_state *state,
                                                const struct lf_parent *parent) {
  const uint32_t id = lf_random_below(&state->random, state->corpus.count);
  return parent->partner.data && lf_random_one_in(&state->random, 2)
             ? parent->partner
             : lf_bytes_of(lf_corpus_seed(&state->corpus, id));
}

#endif
