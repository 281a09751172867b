// Random numbers that a seed repeats.
#ifndef LEOFUZZ_RANDOMNESS_H
#define LEOFUZZ_RANDOMNESS_H

#include "basics.h"

struct lf_random {
  uint64_t counter;
};

static inline uint64_t lf_random_next(struct lf_random *random) {
  random->counter += 0x9e3779b97f4a7c15;
  return lf_mix(lf_mix(0, random->counter), random->counter >> 32);
}

// 0 when `bound` is 0.
static inline uint32_t lf_random_below(struct lf_random *random, uint32_t bound) {
  return (uint32_t)(((lf_random_next(random) >> 32) * bound) >> 32);
}

static inline bool lf_random_one_in(struct lf_random *random, uint32_t odds) {
  return lf_random_below(random, odds) == 0;
}

#endif
