// Memory, growing lists, counting tables and random numbers.
#ifndef LEOFUZZ_SUPPORT_H
#define LEOFUZZ_SUPPORT_H

#include <stdbool.h>

#include "basics.h"

// These end the process if memory runs out; what a campaign has found is on disk by then.
void *lf_zeroed(size_t size);
void *lf_duplicate(const void *data, size_t size);
// Makes room in a list of `count` items for one more.
void *lf_grow(void *items, size_t count, size_t item_size);

#define LF_APPEND(items, count, item)                                                              \
  ((items) = lf_grow((items), (count), sizeof *(items)), (items)[(count)++] = (item))

uint64_t lf_hash_bytes(uint64_t hash, const uint8_t *bytes, size_t length);

// From a hash to a number, which starts at 0.
struct lf_table {
  struct lf_table_entry {
    uint64_t key, value;
  } *entries;
  size_t used, capacity;
};

uint64_t *lf_table_at(struct lf_table *table, uint64_t key); // valid until the next call
void lf_table_free(struct lf_table *table);                  // leaves it empty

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

#endif
