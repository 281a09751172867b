// Shadow memory: a table of three levels, whose pages exist only where input has been.
//
// A cell is 0 for a concrete byte, INPUT_CELL | offset for a byte of the input, and else
// term << 4 | which of its bytes. So reading and copying make no terms.
#include "tracer.h"

enum { PAGE_BITS = 12, PAGE = 1 << PAGE_BITS, TABLE_BITS = 18, TOP_BITS = 17, PAGES_AT_ONCE = 64 };
static const uint32_t INPUT_CELL = 1U << 31;

static uint32_t **tables[1 << TOP_BITS];

static uint32_t ***table_of(uintptr_t address) {
  return &tables[address >> (PAGE_BITS + TABLE_BITS) & (LF_COUNT(tables) - 1)];
}

static size_t slot_of(uintptr_t address) { return address >> PAGE_BITS & ((1 << TABLE_BITS) - 1); }
static size_t room_at(uintptr_t address) { return PAGE - address % PAGE; }

// Null if the whole page is concrete.
static uint32_t *find(uintptr_t address) {
  uint32_t **table = *table_of(address);
  uint32_t *page = table ? table[slot_of(address)] : NULL;
  return page ? page + address % PAGE : NULL;
}

static uint32_t *make(uintptr_t address) {
  static _Thread_local uint32_t *spare, *spare_end;
  uint32_t ***table = table_of(address);
  if (!*table)
    *table = lf_map(sizeof(uint32_t *) << TABLE_BITS);
  uint32_t **page = &(*table)[slot_of(address)];
  if (!*page) {
    if (spare == spare_end) {
      spare = lf_map(sizeof(uint32_t) * PAGE * PAGES_AT_ONCE);
      spare_end = spare + (size_t)PAGE * PAGES_AT_ONCE;
    }
    *page = spare;
    spare += PAGE;
  }
  return *page + address % PAGE;
}

static uint32_t cell_at(uintptr_t address) {
  const uint32_t *cell = find(address);
  return cell ? *cell : 0;
}

bool lf_shadow_is_clear(const void *address, size_t size) {
  for (uintptr_t at = (uintptr_t)address; size;) {
    const size_t step = lf_min(size, room_at(at));
    const uint32_t *cells = find(at);
    for (size_t each = 0; cells && each < step; ++each)
      if (cells[each])
        return false;
    at += step, size -= step;
  }
  return true;
}

void lf_shadow_clear(const void *address, size_t size) {
  for (uintptr_t at = (uintptr_t)address; size;) {
    const size_t step = lf_min(size, room_at(at));
    uint32_t *cells = find(at);
    for (size_t each = 0; cells && each < step; ++each)
      cells[each] = 0;
    at += step, size -= step;
  }
}

static void move_within_pages(uintptr_t to, uintptr_t from, size_t size) {
  if (lf_shadow_is_clear((void *)from, size)) {
    lf_shadow_clear((void *)to, size);
    return;
  }
  uint32_t *target = make(to);
  const uint32_t *source = make(from);
  for (size_t step = 0; step < size; ++step) {
    const size_t each = to < from ? step : size - 1 - step;
    target[each] = source[each];
  }
}

void lf_shadow_move(const void *to, const void *from, size_t size) {
  uintptr_t target = (uintptr_t)to, source = (uintptr_t)from;
  while (size && target < source) {
    const size_t step = lf_min(size, lf_min(room_at(target), room_at(source)));
    move_within_pages(target, source, step);
    target += step, source += step, size -= step;
  }
  while (size && target > source) {
    const size_t tail = 1 + lf_min((target + size - 1) % PAGE, (source + size - 1) % PAGE);
    const size_t step = lf_min(size, tail);
    size -= step;
    move_within_pages(target + size, source + size, step);
  }
}

void lf_shadow_store(const void *address, size_t size, lf_label label) {
  if (!label) {
    lf_shadow_clear(address, size);
    return;
  }
  const lf_label term = lf_label_of(lf_resize(LF_OP_ZEXT, label, 8 * size));
  for (size_t each = 0; each < size; ++each)
    *make((uintptr_t)address + each) = term ? term << 4 | each : 0;
}

void lf_shadow_input(const void *address, size_t size, uint64_t offset) {
  for (size_t each = 0; each < size; ++each)
    *make((uintptr_t)address + each) = INPUT_CELL | (offset + each);
}

// Whether the cell still describes the byte. Code without tracing leaves cells as they were.
static bool is_current(uint32_t cell, uint8_t byte) {
  if (cell & INPUT_CELL) {
    const uint32_t offset = cell ^ INPUT_CELL;
    return offset < lf_trace.given.input_size && lf_trace.input[offset] == byte;
  }
  const unsigned low = 8 * (cell & 15);
  return low + 8 <= lf_bits(cell >> 4) && (uint8_t)(lf_value(cell >> 4) >> low) == byte;
}

// Of bytes whose cells go together: all concrete, or neighbours in one term.
static lf_term piece(uint32_t cell, const uint8_t *bytes, size_t size) {
  if (cell)
    return cell & INPUT_CELL ? lf_input(cell ^ INPUT_CELL)
                             : lf_extract(cell >> 4, 8 * (cell & 15), 8 * size);
  lf_wide value = 0;
  for (size_t each = size; each-- > 0;)
    value = value << 8 | bytes[each];
  return lf_constant(value, 8 * size);
}

static bool continues(uint32_t cell, uint32_t next) {
  return cell ? !(cell & INPUT_CELL) && (next & 15) && next == cell + 1 : !next;
}

lf_term lf_shadow_load(const void *address, size_t size) {
  const uint8_t *bytes = address;
  uint32_t cells[LF_MOST_BITS / 8];
  for (size_t each = 0; each < size; ++each) {
    cells[each] = cell_at((uintptr_t)address + each);
    // One changed byte shows that the whole value was overwritten, though others match by chance.
    if (cells[each] && !is_current(cells[each], bytes[each])) {
      ++lf_trace.header->stale;
      lf_shadow_clear(address, size);
      return piece(0, bytes, size);
    }
  }
  lf_term whole = 0;
  for (size_t start = 0, end = 1; start < size; start = end++) {
    while (end < size && continues(cells[end - 1], cells[end]))
      ++end;
    const lf_term part = piece(cells[start], bytes + start, end - start);
    whole = start ? lf_binary(LF_OP_CONCAT, part, whole) : part;
  }
  return whole;
}
