// Makes a mutant valid again, once its edits are done.
#ifndef LEOFUZZ_REPAIR_H
#define LEOFUZZ_REPAIR_H

#include "binary/streams.h"
#include "checksums.h"

// Streams come first, since a checksum may cover them. `cost` is that of its parent's run.
static inline void lf_repair(struct lf_engine *engine, const struct lf_layout *layout,
                             struct lf_bytes input, uint64_t cost) {
  lf_seal_streams(layout, input);
  lf_checksums_repair(engine, input, cost);
}

#endif
