// Arithmetic and the clock, for the engine and the runtime alike.
#ifndef LEOFUZZ_BASICS_H
#define LEOFUZZ_BASICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define LF_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t lf_min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t lf_max(uint64_t a, uint64_t b) { return a > b ? a : b; }

static inline uint64_t lf_clamp(uint64_t value, uint64_t low, uint64_t high) {
  return lf_max(low, lf_min(value, high));
}

// `unit` is a power of two.
static inline uint64_t lf_round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) & ~(unit - 1);
}

// Folds a value into a hash.
static inline uint64_t lf_mix(uint64_t hash, uint64_t value) {
  const __uint128_t product = (__uint128_t)(hash ^ value ^ 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Integers of 1 to 8 bytes, in either byte order.
static inline uint64_t lf_read_integer(const uint8_t *bytes, unsigned width, bool big_endian) {
  uint64_t value = 0;
  for (unsigned index = 0; index < width; index++)
    value |= (uint64_t)bytes[big_endian ? width - 1 - index : index] << (8 * index);
  return value;
}

static inline void lf_write_integer(uint8_t *bytes, unsigned width, bool big_endian,
                                    uint64_t value) {
  for (unsigned index = 0; index < width; index++)
    bytes[big_endian ? width - 1 - index : index] = (uint8_t)(value >> (8 * index));
}

static inline uint64_t lf_now_ns(void) {
  struct timespec now;
  (void)clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
