// The stack that a run starts with: cleared, but for the frames of a program that has been paused.
#include <sys/mman.h>

#include "../base/shadow.h"
#include "state.h"

enum { CLEARED_BYTES = 32 << 10, MOST_SAVED_BYTES = 64 << 20 };

static LF_KEPT uint8_t *low, *copy; // the shadow follows the frames
static LF_KEPT size_t size;

// Uninitialised variables should not depend on the run before.
__attribute__((noinline)) void lf_stack_clear(void) {
  uint8_t area[CLEARED_BYTES];
  lf_raw_fill(area, 0, sizeof area);
}

__attribute__((noinline)) bool lf_stack_save(const uint8_t *high) {
  low = __builtin_frame_address(0);
  size = high - low;
  if (size > MOST_SAVED_BYTES) // a coroutine's, or a signal handler's
    return false;
  copy = lf_raw_map(NULL, size + size / LF_GRANULE_BYTES, PROT_READ | PROT_WRITE, 0);
  if (!copy)
    return false;
  lf_raw_copy(copy, low, size);
  if (LF_SANITIZER)
    lf_raw_copy(copy + size, lf_shadow_of(low), size / LF_GRANULE_BYTES);
  lf_shadow_set(low, size, 0);
  return true;
}

void lf_stack_restore(void) {
  lf_raw_fill(low - CLEARED_BYTES, 0, CLEARED_BYTES);
  lf_raw_copy(low, copy, size);
  if (LF_SANITIZER)
    lf_raw_copy(lf_shadow_of(low), copy + size, size / LF_GRANULE_BYTES);
}

uint64_t lf_stack_cost(void) { return size / LF_COPIED_BYTES_PER_FUEL; }
