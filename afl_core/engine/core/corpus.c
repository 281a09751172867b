#include "corpus.h"

#include <stdlib.h>

#include "support.h"

static double expense(const struct lf_entry *entry) {
  return (double)entry->seed.cost * (entry->seed.length + 1);
}

static void drop_edges_if_unused(struct lf_entry *entry) {
  if (entry->best_for == 0) {
    free(entry->edges);
    entry->edges = NULL;
  }
}

void lf_corpus_rate(struct lf_corpus *corpus, struct lf_entry *entry,
                    const struct lf_coverage *coverage) {
  entry->seed.edge_count = 0;
  for (uint32_t edge = lf_coverage_next_hit(coverage, 0); edge < coverage->edge_count;
       edge = lf_coverage_next_hit(coverage, edge + 1)) {
    LF_APPEND(entry->edges, entry->seed.edge_count, edge);
    struct lf_entry *rival = corpus->best[edge];
    if (rival && expense(rival) <= expense(entry))
      continue;
    if (rival) {
      rival->best_for--;
      drop_edges_if_unused(rival);
    }
    corpus->best[edge] = entry;
    entry->best_for++;
    corpus->favoured_are_stale = true;
  }
  drop_edges_if_unused(entry);
}

void lf_corpus_add(struct lf_corpus *corpus, const struct lf_seed *seed,
                   const struct lf_coverage *coverage) {
  struct lf_entry *entry = lf_zeroed(sizeof *entry);
  entry->id = corpus->count;
  entry->seed = *seed;
  entry->seed.data = lf_duplicate(seed->data, seed->length);
  LF_APPEND(corpus->entries, corpus->count, entry);
  if (coverage)
    lf_corpus_rate(corpus, entry, coverage);
}

// Greedy: the best seed of each edge that those chosen so far leave uncovered.
bool lf_corpus_choose_favoured(struct lf_corpus *corpus, uint32_t edge_count) {
  if (!corpus->favoured_are_stale)
    return false;
  corpus->favoured_are_stale = false;
  for (uint32_t index = 0; index < corpus->favoured_count; index++)
    corpus->entries[corpus->favoured[index]]->seed.favoured = false;
  free(corpus->favoured);
  corpus->favoured = NULL;
  corpus->favoured_count = 0;
  bool *covered = lf_zeroed(edge_count);
  for (uint32_t edge = 0; edge < edge_count; edge++) {
    struct lf_entry *entry = corpus->best[edge];
    if (!entry || covered[edge] || entry->seed.favoured)
      continue;
    entry->seed.favoured = true;
    LF_APPEND(corpus->favoured, corpus->favoured_count, entry->id);
    for (uint32_t index = 0; index < entry->seed.edge_count; index++)
      covered[entry->edges[index]] = true;
  }
  free(covered);
  return true;
}

void lf_corpus_free(struct lf_corpus *corpus) {
  for (uint32_t id = 0; id < corpus->count; id++) {
    free(corpus->entries[id]->seed.data);
    free(corpus->entries[id]->edges);
    free(corpus->entries[id]);
  }
  free((void *)corpus->entries);
  free((void *)corpus->best);
  free(corpus->favoured);
}
