// AddressSanitizer's shadow memory on x86-64 Linux: a byte for each 8, which is 0 if all are
// addressable, 1 to 7 if only the first so many are, and negative if none is.
#ifndef LEOFUZZ_SHADOW_H
#define LEOFUZZ_SHADOW_H

#include "base.h"

enum {
  LF_GRANULE_BYTES = 8,
  LF_SHADOW_OFFSET = 0x7fff8000,
  LF_SHADOW_RED_ZONE = 0xfa,
  LF_SHADOW_FREED = 0xfd,
  LF_SHADOW_RETURNED = 0xf5,
};

static inline int8_t *lf_shadow_of(const void *address) {
  return (int8_t *)(((uintptr_t)address / LF_GRANULE_BYTES) + LF_SHADOW_OFFSET);
}

// `start` is aligned to a granule; a last partial granule is left alone.
static inline void lf_shadow_set(const void *start, size_t size, uint8_t value) {
  if (LF_SANITIZER)
    lf_raw_fill(lf_shadow_of(start), value, size / LF_GRANULE_BYTES);
}

static inline void lf_shadow_allow(const uint8_t *start, size_t size) {
  lf_shadow_set(start, size, 0);
  if (LF_SANITIZER && size % LF_GRANULE_BYTES)
    *lf_shadow_of(start + size) = (int8_t)(size % LF_GRANULE_BYTES);
}

#endif
