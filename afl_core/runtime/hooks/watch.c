// Records how far the values of the pursued step go: those on a target's line, or those that decide
// whether a run gets to the next step. llvm_pass/watches.cpp inserts the calls.
#include "../base/shadow.h"
#include "hooks.h"

enum { FARTHEST_ROOM_BYTES = 16 << 10 }; // more room than this is not measured

#define LOW_MEMORY_END UINT64_C(0x7fff8000)
#define HIGH_MEMORY_START UINT64_C(0x10007fff8000)
#define HIGH_MEMORY_END UINT64_C(0x800000000000)

typedef uint64_t __attribute__((aligned(1), may_alias)) shadow_word;

// The addressable bytes around a slot's last address.
static struct stretch {
  uintptr_t start, end;
  bool has_start, has_end;
  uint16_t kind;
} stretches[LF_EXTREMES / 2];

static uint64_t context;

void lf_watch_set_context(uint64_t hash) { context = hash; }

// The first of a slot's two.
static enum lf_extreme extreme_of(uint32_t slot, uint16_t kind) {
  return LF_EXTREME_OF_LINE + 2 * ((slot + kind + context) % LF_LINE_SLOTS);
}

void leofuzz_watch_number(uint32_t probe, uint32_t slot, int64_t value) {
  (void)probe;
  lf_watched_raise(extreme_of(slot, 0), value);
  lf_watched_raise(extreme_of(slot, 0) + 1, ~value);
}

// How near the two come, from either side.
void leofuzz_watch_gap(uint32_t probe, uint32_t slot, int64_t left, int64_t right) {
  (void)probe;
  const int64_t gap = (int64_t)((uint64_t)left - (uint64_t)right);
  lf_watched_raise(extreme_of(slot, 0) + (gap > 0), gap > 0 ? -gap : gap);
}

static bool has_shadow(uintptr_t address) {
  const uintptr_t margin = (uintptr_t)2 * FARTHEST_ROOM_BYTES;
  return (address > margin && address < LOW_MEMORY_END - margin) ||
         (address > HIGH_MEMORY_START + margin && address < HIGH_MEMORY_END - margin);
}

static struct stretch stretch_around(uintptr_t address) {
  const int8_t *here = lf_shadow_of((void *)address), *low = here, *high = here;
  const ptrdiff_t most = FARTHEST_ROOM_BYTES / LF_GRANULE_BYTES, word = sizeof(shadow_word);
  while (high - here < most && !*(const shadow_word *)high)
    high += word;
  while (high - here < most && !*high)
    high++;
  while (here - low < most && !*(const shadow_word *)(low - word))
    low -= word;
  while (here - low < most && !low[-1])
    low--;
  const uintptr_t granule = address - address % LF_GRANULE_BYTES;
  return (struct stretch){granule - (here - low) * LF_GRANULE_BYTES,
                          granule + (high - here) * LF_GRANULE_BYTES + (*high > 0 ? *high : 0),
                          here - low < most, high - here < most, 0};
}

// Heap blocks are of a kind if the same calls made them, and other objects if they are as large.
static uint16_t kind_of(const struct stretch *stretch) {
  uint16_t site = 0;
  if (!(lf_watched_signals & LF_WATCHES_OBJECTS) || !stretch->has_start)
    return 0;
  if (lf_heap_site((void *)stretch->start, &site) || !stretch->has_end)
    return site;
  return (uint16_t)lf_mix(0, stretch->end - stretch->start);
}

// False if the address has no bounds that could be found.
static bool find_bounds(struct stretch *last, uintptr_t address) {
  if (address >= last->start && address < last->end)
    return true;
  if (!LF_SANITIZER || !has_shadow(address))
    return false;
  *last = stretch_around(address);
  last->kind = kind_of(last);
  return true;
}

static void raise_room(enum lf_extreme first, const struct stretch *stretch, uintptr_t address,
                       int64_t extent) {
  if (stretch->has_end)
    lf_watched_raise(first, (int64_t)(address + extent - stretch->end));
  if (stretch->has_start)
    lf_watched_raise(first + 1, (int64_t)(stretch->start - address));
}

void lf_watch_room(enum lf_extreme first, uintptr_t address) {
  if (find_bounds(&stretches[first / 2], address))
    raise_room(first, &stretches[first / 2], address, 0);
}

// `extent` is how far past the address the line may go. Each kind of object has records of its own,
// or one that the line always fills would hide all progress in the others.
void leofuzz_watch_address(uint32_t probe, uint32_t slot, uintptr_t address, int64_t extent) {
  (void)probe;
  struct stretch *stretch = &stretches[slot % LF_LINE_SLOTS];
  if (find_bounds(stretch, address))
    raise_room(extreme_of(slot, stretch->kind), stretch, address, extent);
  if (lf_watched_signals & LF_WATCHES_OBJECTS)
    lf_objects_note_use(address);
}

// The line has just written it.
void leofuzz_watch_string(uint32_t probe, uint32_t slot, uintptr_t address) {
  (void)probe;
  struct stretch *stretch = &stretches[slot % LF_LINE_SLOTS];
  if (!find_bounds(stretch, address) || !stretch->has_end)
    return;
  uintptr_t end = address;
  while (end < stretch->end && *(const volatile char *)end)
    end++;
  raise_room(extreme_of(slot, stretch->kind), stretch, address, (int64_t)(end - address));
}
