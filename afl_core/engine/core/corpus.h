// The queue's inputs, and the favoured few among them that cover all it covers.
#ifndef LEOFUZZ_CORPUS_H
#define LEOFUZZ_CORPUS_H

#include "api.h"
#include "coverage.h"
#include "mutators.h"

struct lf_entry {
  struct lf_seed seed;
  uint32_t *edges; // NULL while it is the best seed for none
  uint32_t id, best_for;
};

struct lf_corpus {
  struct lf_entry **entries;
  uint32_t count;
  struct lf_entry **best; // for each edge, the cheapest seed that covers it
  uint32_t *favoured;     // ids
  uint32_t favoured_count;
  bool favoured_are_stale;
};

static inline struct lf_seed *lf_corpus_seed(const struct lf_corpus *corpus, uint32_t id) {
  return &corpus->entries[id]->seed;
}

static inline struct lf_bytes lf_bytes_of(const struct lf_seed *seed) {
  return (struct lf_bytes){seed->data, seed->length};
}

// Adds an input with the coverage of the last run, or with none if `coverage` is NULL.
void lf_corpus_add(struct lf_corpus *corpus, const struct lf_seed *seed,
                   const struct lf_coverage *coverage);
// Lets a seed that has become cheaper, and whose run was the last, compete for its edges again.
void lf_corpus_rate(struct lf_corpus *corpus, struct lf_entry *entry,
                    const struct lf_coverage *coverage);
// False if the last choice stands.
bool lf_corpus_choose_favoured(struct lf_corpus *corpus, uint32_t edge_count);
void lf_corpus_free(struct lf_corpus *corpus);

#endif
