// Memory, growing lists, counting tables and forgetful sets.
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

uint64_t *lf_table_at(struct lf_table *table, uint64_t key);         // valid until the next call
uint64_t *lf_table_find(const struct lf_table *table, uint64_t key); // NULL if it is absent
void lf_table_free(struct lf_table *table);                          // leaves it empty

// A set of hashes in a fixed room: a new one may push an old one out. An absent one seems present
// about once in 65,535 times, or less while there is room.
enum { LF_MEMO_SLOTS = 1 << 22 };
struct lf_memo {
  uint16_t *marks;
};

void lf_memo_add(struct lf_memo *memo, uint64_t hash);
bool lf_memo_has(const struct lf_memo *memo, uint64_t hash);

#endif
