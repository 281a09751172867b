// A hash table of the terms, so that each is recorded once.
//
// It starts small and grows, since touching a fresh page costs more than most runs' hashing.
#include "tracer.h"

enum { FIRST_SLOTS = 4096, GROWTH = 4 };

struct index {
  uint64_t slots; // a power of two
  lf_term terms[];
};

static bool is_same(const struct lf_record *x, const struct lf_record *y) {
  return x->op == y->op && x->bits == y->bits && x->a == y->a && x->b == y->b && x->c == y->c &&
         x->detail == y->detail && x->low == y->low && x->high == y->high;
}

// The term's slot, or the empty one where it belongs.
static lf_term *slot_of(struct index *index, const struct lf_record *record) {
  uint64_t hash = lf_mix((uint64_t)record->a << 32 | record->b, record->op << 16 | record->bits);
  hash = lf_mix(lf_mix(hash, record->detail << 32 | record->c), record->low);
  for (;; ++hash) {
    lf_term *slot = &index->terms[hash & (index->slots - 1)];
    if (!*slot || is_same(lf_record_of(*slot), record))
      return slot;
  }
}

// The old table stays mapped, for any thread that is still in it.
static struct index *rebuilt(uint64_t used) {
  uint64_t slots = FIRST_SLOTS;
  while (slots < 2 * used)
    slots *= GROWTH;
  struct index *index = lf_map(sizeof *index + slots * sizeof(lf_term));
  index->slots = slots;
  for (lf_term term = 1; term < used; ++term)
    if (lf_bits(term))
      *slot_of(index, lf_record_of(term)) = term;
  return index;
}

lf_term lf_intern(const struct lf_record *record) {
  static struct index *current;
  if (!lf_trace.given.capacity)
    return 0;
  const uint64_t used = lf_min(lf_trace.header->used, lf_trace.given.capacity);
  struct index *index = current;
  if (!index || index->slots < 2 * used)
    current = index = rebuilt(used);
  lf_term *slot = slot_of(index, record);
  if (!*slot)
    lf_note_known_bits(*slot = lf_append(record));
  return *slot;
}
