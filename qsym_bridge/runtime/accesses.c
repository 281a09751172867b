// The program's loads and stores. An address that depends on input is pinned, unless it indexes a
// small table, which is then modelled whole.
#include "tracer.h"

#include <ctype.h>

// Guesses. <ctype.h>'s tables begin at index -128.
enum { MOST_LOOKUPS = 64, MOST_ENTRY_BYTES = 4, CTYPE_ENTRIES = 384, CTYPE_FIRST = -128 };

static bool is_in_ctype(const void *address, const void *table, size_t entry_size,
                        struct lf_object *object) {
  *object =
      (struct lf_object){(uintptr_t)table + CTYPE_FIRST * entry_size, CTYPE_ENTRIES * entry_size};
  return (uintptr_t)address - object->start < object->size;
}

static bool find_table(const void *address, size_t size, struct lf_object *table) {
  const bool is_found = is_in_ctype(address, *__ctype_b_loc(), sizeof(uint16_t), table) ||
                        is_in_ctype(address, *__ctype_tolower_loc(), sizeof(int32_t), table) ||
                        is_in_ctype(address, *__ctype_toupper_loc(), sizeof(int32_t), table) ||
                        lf_find_global(address, table);
  const uint64_t offset = (uintptr_t)address - table->start;
  return is_found && table->size <= CTYPE_ENTRIES * size && offset % size == 0 &&
         offset + size <= table->size && lf_shadow_is_clear((void *)table->start, table->size);
}

// A choice among the table's runs of equal entries; 0 if this is no table.
static lf_term look_up(uint64_t site, const void *address, lf_label label, size_t size) {
  struct lf_object table;
  if (size > MOST_ENTRY_BYTES || ++lf_trace.states[site].lookups > MOST_LOOKUPS ||
      lf_trace.header->used > lf_trace.given.capacity / 4 || !find_table(address, size, &table))
    return 0;
  const lf_term offset = lf_with(LF_OP_SUB, lf_operand(label, (uintptr_t)address, 64), table.start);
  const uint64_t last = (table.size / size - 1) * size;
  lf_assume(LF_OP_PIN, site, lf_with(LF_OP_ULE, offset, last));
  const lf_term narrow = lf_extract(offset, 0, 16);
  const uint8_t *entries = (const uint8_t *)table.start;
  lf_term later = lf_shadow_load(entries + last, size), result = later;
  for (uint64_t end = last; end; end -= size) {
    const lf_term entry = lf_shadow_load(entries + end - size, size);
    if (entry != later)
      result = lf_select(lf_with(LF_OP_ULT, narrow, end), entry, result);
    later = entry;
  }
  return result;
}

static void check(uint64_t site, const void *address, lf_label label, size_t size) {
  if (label || (lf_trace.states[site].watch != LF_UNWATCHED && lf_is_watched(site)))
    lf_check_access(site, address, label, size, 0);
}

lf_label leofuzz_trace_load(uint64_t site, const void *address, lf_label label, uint64_t size) {
  check(site, address, label, size);
  if (!label && lf_shadow_is_clear(address, size))
    return 0;
  const unsigned bits = leofuzz_trace_sites[site].bits; // 0 for a type that is not traced
  lf_term value = label && bits ? look_up(site, address, label, size) : 0;
  if (!value) {
    lf_pin(site, label, (uintptr_t)address);
    if (lf_shadow_is_clear(address, size) || lf_is_hot(site))
      return 0;
    if (!bits) {
      leofuzz_trace_unmodelled();
      return 0;
    }
    value = lf_shadow_load(address, size);
  }
  return lf_label_of(lf_extract(value, 0, bits));
}

void leofuzz_trace_store(uint64_t site, const void *address, lf_label label, uint64_t size,
                         lf_label value) {
  check(site, address, label, size);
  if (label)
    lf_pin(site, label, (uintptr_t)address);
  lf_shadow_store(address, size, value);
}
