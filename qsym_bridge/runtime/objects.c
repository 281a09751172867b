// Where the program's variables and heap blocks begin and end.
//
// Nothing is told when one goes away. Of those that hold an address, the latest is the live one.
// When the table is full it forgets the oldest, whose bounds then go unchecked.
#include "tracer.h"

enum { GROUPS = 2048, WAYS = 4 }; // guesses

static struct entry {
  struct lf_object object;
  uint64_t serial;
  lf_label size_label;
} entries[GROUPS * WAYS];

void lf_note_object(const void *start, uint64_t size, lf_label size_label) {
  static uint64_t serial;
  if (!lf_trace.given.line_count)
    return;
  struct entry *group = &entries[lf_mix(0, (uintptr_t)start) % GROUPS * WAYS], *chosen = group;
  for (struct entry *entry = group; entry < group + WAYS; ++entry) {
    if (entry->object.start == (uintptr_t)start) {
      chosen = entry;
      break;
    }
    if (entry->serial < chosen->serial)
      chosen = entry;
  }
  *chosen = (struct entry){{(uintptr_t)start, size}, ++serial, size_label};
}

// After an alloca or `new`, of `count` elements.
void leofuzz_trace_object(uint64_t site, const void *start, lf_label label, uint64_t count,
                          uint64_t element_size) {
  const uint64_t size = count * element_size;
  if (label) {
    const lf_term narrow = lf_operand(label, count, leofuzz_trace_sites[site].bits);
    label = lf_label_of(lf_with(LF_OP_MUL, lf_resize(LF_OP_ZEXT, narrow, 64), element_size));
    lf_check_size(site, label, size);
  }
  if (!start)
    return;
  lf_shadow_clear(start, size);
  lf_note_object(start, size, label);
}

static bool holds(struct lf_object object, const void *address) {
  return (uintptr_t)address - object.start < object.size;
}

bool lf_find_global(const void *address, struct lf_object *object) {
  for (uint32_t each = 0; each < leofuzz_trace_globals_count; ++each) {
    *object = leofuzz_trace_globals[each];
    if (holds(*object, address))
      return true;
  }
  return false;
}

bool lf_find_object(const void *address, struct lf_object *object, lf_label *size_label) {
  const struct entry *latest = NULL;
  for (const struct entry *entry = entries; entry < entries + LF_COUNT(entries); ++entry)
    if (holds(entry->object, address) && (!latest || entry->serial > latest->serial))
      latest = entry;
  *size_label = latest ? latest->size_label : 0;
  if (!latest)
    return lf_find_global(address, object);
  *object = latest->object;
  return true;
}
