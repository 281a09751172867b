#include "coverage.h"

#include <string.h>

#include "novelty.h"
#include "support.h"

static uint32_t next_hit(const uint8_t *hits, uint32_t index, uint32_t count) {
  while (index < count) {
    uint64_t word = 0;
    memcpy(&word, hits + index, sizeof word);
    if (word)
      return lf_min(index + __builtin_ctzll(word) / 8, count);
    index += sizeof word;
  }
  return count;
}

#define FOR_EACH_HIT(index, hits, count)                                                           \
  for (uint32_t index = next_hit(hits, 0, count); (index) < (count);                               \
       (index) = next_hit(hits, (index) + 1, count))

uint32_t lf_coverage_next_hit(const struct lf_coverage *coverage, uint32_t edge) {
  return next_hit(coverage->run->edges, edge, coverage->edge_count);
}

// `first_hits` grows by the number of counters never hit before.
static bool merge(const uint8_t *hits, uint8_t *seen, uint32_t count, uint32_t *first_hits) {
  if (!lf_has_news(hits, seen, count))
    return false;
  bool is_new = false;
  FOR_EACH_HIT(index, hits, count) {
    const uint8_t bucket = lf_bucket(hits[index]);
    *first_hits += seen[index] == 0;
    is_new |= (bucket & ~seen[index]) != 0;
    seen[index] |= bucket;
  }
  return is_new;
}

static bool has_virgin_edge(const struct lf_coverage *coverage) {
  FOR_EACH_HIT(edge, coverage->run->edges, coverage->edge_count) {
    uint8_t seen = 0;
    for (int ending = 0; ending < LF_ENDINGS; ending++)
      seen |= coverage->seen[ending].edges[edge];
    if (!seen)
      return true;
  }
  return false;
}

struct lf_news lf_coverage_merge(struct lf_coverage *coverage, enum lf_ending ending) {
  struct lf_maps *seen = &coverage->seen[ending];
  const bool virgin_edge = has_virgin_edge(coverage);
  uint32_t uncounted = 0;
  uint32_t *found = ending == LF_ENDED_WELL ? &coverage->edges_found : &uncounted;
  const bool edges = merge(coverage->run->edges, seen->edges, coverage->edge_count, found);
  const bool probes = merge(coverage->run->probes, seen->probes, coverage->probe_count, &uncounted);
  return (struct lf_news){edges, probes, virgin_edge};
}

uint64_t lf_coverage_path(const struct lf_coverage *coverage) {
  const struct lf_maps *run = coverage->run;
  uint64_t hash = 0;
  FOR_EACH_HIT(edge, run->edges, coverage->edge_count) {
    if (!coverage->unstable[edge])
      hash = lf_mix(hash, (uint64_t)edge << 8 | lf_bucket(run->edges[edge]));
  }
  FOR_EACH_HIT(probe, run->probes, coverage->probe_count) { hash = lf_mix(hash, probe); }
  return hash;
}

uint8_t *lf_coverage_buckets(const struct lf_coverage *coverage) {
  uint8_t *buckets = lf_zeroed(coverage->edge_count);
  FOR_EACH_HIT(edge, coverage->run->edges, coverage->edge_count) {
    buckets[edge] = lf_bucket(coverage->run->edges[edge]);
  }
  return buckets;
}

void lf_coverage_mark_unstable(struct lf_coverage *coverage, const uint8_t *buckets) {
  for (uint32_t edge = 0; edge < coverage->edge_count; edge++) {
    if (buckets[edge] == lf_bucket(coverage->run->edges[edge]) || coverage->unstable[edge])
      continue;
    coverage->unstable[edge] = 1;
    coverage->edges_unstable++;
    coverage->edges_found += coverage->seen[LF_ENDED_WELL].edges[edge] == 0;
    for (int ending = 0; ending < LF_ENDINGS; ending++)
      coverage->seen[ending].edges[edge] = UINT8_MAX;
  }
}
