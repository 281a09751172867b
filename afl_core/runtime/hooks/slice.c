// The stores on the pursued step's slice: their extremes, and what they last gave the step.
#include "hooks.h"

static struct {
  uint8_t slot, range;
} last_stores[LF_SLICE_SLOTS]; // by variable
static uint64_t changed;       // a bit for each variable, since the last arrival

static enum lf_extreme extreme_of(uint32_t slot) {
  return LF_EXTREME_OF_SLICE + 2 * (slot % LF_SLICE_SLOTS);
}

// Its sign and its number of bits. Past 16, eight widths are one range.
static uint8_t range_of(int64_t value) {
  const uint64_t size = value < 0 ? ~(uint64_t)value : (uint64_t)value;
  const unsigned bits = size ? 64 - __builtin_clzll(size) : 0;
  return (value < 0) << 7 | (bits > 16 ? bits | 7 : bits);
}

static void note_store(uint32_t slot, uint64_t variable, uint8_t range) {
  last_stores[variable % LF_SLICE_SLOTS].slot = (uint8_t)slot;
  last_stores[variable % LF_SLICE_SLOTS].range = range;
  changed |= UINT64_C(1) << variable % LF_SLICE_SLOTS;
}

void leofuzz_watch_store(uint32_t probe, uint32_t slot, uint64_t variable, int64_t value) {
  (void)probe;
  if (!(lf_watched_signals & LF_WATCHES_SLICE))
    return;
  lf_watched_raise(extreme_of(slot), value);
  lf_watched_raise(extreme_of(slot) + 1, ~value);
  note_store(slot, variable, range_of(value));
}

// `cell` is where it is stored, or NULL for a local.
void leofuzz_watch_pointer(uint32_t probe, uint32_t slot, uint64_t variable, uintptr_t value,
                           const uintptr_t *cell) {
  (void)probe;
  if (lf_watched_signals & LF_WATCHES_SLICE)
    note_store(slot, variable, value != 0);
  if (lf_watched_signals & LF_WATCHES_OBJECTS)
    lf_objects_note_pointer(variable, value, cell);
}

// A pointer that steps through its object.
void leofuzz_watch_cursor(uint32_t probe, uint32_t slot, uintptr_t value) {
  (void)probe;
  if (lf_watched_signals & LF_WATCHES_SLICE)
    lf_watch_room(extreme_of(slot), value);
}

void lf_slice_note_arrival(void) {
  for (uint64_t left = changed; left; left &= left - 1) {
    const unsigned variable = __builtin_ctzll(left), slot = last_stores[variable].slot;
    lf_watched_note(LF_FEATURE_FEEDER, slot);
    lf_watched_note(LF_FEATURE_RANGE, lf_mix(variable << 8, last_stores[variable].range));
  }
  changed = 0;
}
