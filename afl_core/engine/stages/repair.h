// Makes a mutant valid again, once its edits are done.
#ifndef LEOFUZZ_REPAIR_H
#define LEOFUZZ_REPAIR_H

#include "binary/streams.h"
#include "checksums.h"

// For the mutants of one input.
struct lf_repairer {
  struct lf_engine *engine;
  uint64_t cost; // of its run
  enum lf_checksum_kinds kinds;
  bool has_checksums; // of those
};

// Runs the input in the comparing program.
static inline struct lf_repairer lf_repairer_for(struct lf_engine *engine, struct lf_bytes input,
                                                 uint64_t cost, enum lf_checksum_kinds kinds) {
  return (struct lf_repairer){engine, cost, kinds, lf_checksums_learn(engine, input, cost, kinds)};
}

// Streams come first, since a checksum may cover them.
static inline void lf_repair(const struct lf_repairer *repairer, const struct lf_layout *layout,
                             struct lf_bytes mutant) {
  lf_seal_streams(layout, mutant);
  if (repairer->has_checksums)
    lf_checksums_repair(repairer->engine, mutant, repairer->cost, repairer->kinds);
}

#endif
