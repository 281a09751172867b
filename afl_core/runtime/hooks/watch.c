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
} stretches[LF_EXTREMES / 2];

static uint64_t context;

void lf_watch_set_context(uint64_t hash) { context = hash; }

// The first of a slot's two.
static enum lf_extreme extreme_of(uint32_t slot) {
  return LF_EXTREME_OF_LINE + 2 * ((slot + context) % LF_LINE_SLOTS);
}

void leofuzz_watch_number(uint32_t probe, uint32_t slot, int64_t value) {
  (void)probe;
  lf_watched_raise(extreme_of(slot), value);
  lf_watched_raise(extreme_of(slot) + 1, ~value);
}

// How near the two come, from either side.
void leofuzz_watch_gap(uint32_t probe, uint32_t slot, int64_t left, int64_t right) {
  (void)probe;
  const int64_t gap = (int64_t)((uint64_t)left - (uint64_t)right);
  lf_watched_raise(extreme_of(slot) + (gap > 0), gap > 0 ? -gap : gap);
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
                          here - low < most, high - here < most};
}

void lf_watch_room(enum lf_extreme first, uintptr_t address, int64_t extent) {
  struct stretch *stretch = &stretches[first / 2];
  if (address < stretch->start || address >= stretch->end) {
    if (!LF_SANITIZER || !has_shadow(address))
      return;
    *stretch = stretch_around(address);
  }
  if (stretch->has_end)
    lf_watched_raise(first, (int64_t)(address + extent - stretch->end));
  if (stretch->has_start)
    lf_watched_raise(first + 1, (int64_t)(stretch->start - address));
}

// `extent` is how far past the address the line may go.
void leofuzz_watch_address(uint32_t probe, uint32_t slot, uintptr_t address, int64_t extent) {
  (void)probe;
  lf_watch_room(extreme_of(slot), address, extent);
  if (lf_watched_signals & LF_WATCHES_OBJECTS)
    lf_objects_note_use(address);
}
