// What the campaign has covered, and the path of a single run.
#ifndef LEOFUZZ_COVERAGE_H
#define LEOFUZZ_COVERAGE_H

#include "results.h"

struct lf_coverage {
  const struct lf_maps *run; // of the last run; hit counts
  struct lf_maps *seen;      // one for each lf_ending
  uint32_t edge_count, probe_count;
  uint32_t edges_found, edges_unstable;
  uint8_t *unstable; // edges that differ between runs of one input
};

struct lf_news {
  bool edges, probes;
  bool virgin_edge; // an edge that no run has hit, however it ended
};

// Adds the last run to what has been seen with this ending.
struct lf_news lf_coverage_merge(struct lf_coverage *coverage, enum lf_ending ending);

// The first edge from `edge` on that the last run hit, or edge_count.
uint32_t lf_coverage_next_hit(const struct lf_coverage *coverage, uint32_t edge);

// A hash of the last run's stable edges, with their buckets, and of its probes.
uint64_t lf_coverage_path(const struct lf_coverage *coverage);

// The last run's buckets, in memory that the caller frees.
uint8_t *lf_coverage_buckets(const struct lf_coverage *coverage);

// Marks the edges where the last run differs from `buckets`. They are never news again.
void lf_coverage_mark_unstable(struct lf_coverage *coverage, const uint8_t *buckets);

#endif
