// The runtime of the executable that `leofuzz explain` runs. llvm_pass/observe.cpp has the calls.
#ifndef LEOFUZZ_OBSERVER_H
#define LEOFUZZ_OBSERVER_H

#include "observation.h"

#include <stdbool.h>
#include <stddef.h>

typedef uint64_t lf_label;

extern const struct lf_observed_site leofuzz_observed_sites[];

extern struct lf_observer {
  struct lf_observer_header *header;
  const uint8_t *is_watched;
  struct lf_observation *observations;
} lf_observer;

static inline uint32_t lf_origin_of(lf_label label) {
  return label >> LF_ORIGIN_SHIFT & LF_ORIGIN_MASK;
}

static inline lf_label lf_made_at(uint64_t site, lf_label sources) {
  return site << LF_ORIGIN_SHIFT | (sources & LF_SOURCE_ALL);
}

// Counts a pass. Returns the observation if this pass is its nearest, for the caller to fill in.
struct lf_observation *lf_note_pass(uint64_t site, bool outcome, int64_t value, uint64_t distance);

// Of what lies at an address: an argument, the environment, or 0.
lf_label lf_source_at(uintptr_t address);

// The site of the realloc that has returned this block in place of another, or 0.
uint32_t lf_mover_of(uintptr_t block);

// Whether the sanitizer allows the byte. It may still be unmapped.
bool lf_is_allowed(uintptr_t address);

// Whether it points into an object, or just past one.
bool lf_is_within(uintptr_t address);

#endif
