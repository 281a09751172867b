#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_OWN_FAILURE = 3 };

static void *must(void *memory) {
  if (!memory) {
    (void)fputs("leofuzz: out of memory. Run the same command again to resume.\n", stderr);
    _exit(EXIT_OWN_FAILURE);
  }
  return memory;
}

void *lf_zeroed(size_t size) { return must(calloc(1, lf_max(size, 1))); }

void *lf_duplicate(const void *data, size_t size) {
  void *copy = must(malloc(lf_max(size, 1)));
  return size ? memcpy(copy, data, size) : copy;
}

// The capacity is implied: the next power of two.
void *lf_grow(void *items, size_t count, size_t item_size) {
  return count & (count - 1) ? items : must(realloc(items, lf_max(2 * count, 1) * item_size));
}

uint64_t lf_hash_bytes(uint64_t hash, const uint8_t *bytes, size_t length) {
  for (size_t done = 0; done < length; done += sizeof hash)
    hash = lf_mix(hash, lf_read_integer(bytes + done, lf_min(length - done, sizeof hash), false));
  return lf_mix(hash, length);
}

static struct lf_table_entry *find(const struct lf_table *table, uint64_t key) {
  size_t slot = lf_mix(0, key) & (table->capacity - 1);
  while (table->entries[slot].key && table->entries[slot].key != key)
    slot = (slot + 1) & (table->capacity - 1);
  return &table->entries[slot];
}

static void enlarge(struct lf_table *table) {
  const struct lf_table old = *table;
  table->capacity = lf_max(2 * old.capacity, 64);
  table->entries = lf_zeroed(table->capacity * sizeof *table->entries);
  for (size_t slot = 0; slot < old.capacity; slot++)
    if (old.entries[slot].key)
      *find(table, old.entries[slot].key) = old.entries[slot];
  free(old.entries);
}

// 0 marks a free slot.
static uint64_t stored(uint64_t key) { return key ? key : UINT64_MAX; }

uint64_t *lf_table_find(const struct lf_table *table, uint64_t key) {
  struct lf_table_entry *entry = table->used ? find(table, stored(key)) : NULL;
  return entry && entry->key ? &entry->value : NULL;
}

uint64_t *lf_table_at(struct lf_table *table, uint64_t key) {
  key = stored(key);
  if (2 * table->used >= table->capacity)
    enlarge(table);
  struct lf_table_entry *entry = find(table, key);
  table->used += entry->key == 0;
  entry->key = key;
  return &entry->value;
}

void lf_table_free(struct lf_table *table) {
  free(table->entries);
  *table = (struct lf_table){0};
}

// Never 0, which marks a free slot.
static uint16_t mark_of(uint64_t hash) { return 1 + hash / LF_MEMO_SLOTS % UINT16_MAX; }

void lf_memo_add(struct lf_memo *memo, uint64_t hash) {
  if (!memo->marks)
    memo->marks = lf_zeroed(LF_MEMO_SLOTS * sizeof *memo->marks);
  memo->marks[hash % LF_MEMO_SLOTS] = mark_of(hash);
}

bool lf_memo_has(const struct lf_memo *memo, uint64_t hash) {
  return memo->marks && memo->marks[hash % LF_MEMO_SLOTS] == mark_of(hash);
}
