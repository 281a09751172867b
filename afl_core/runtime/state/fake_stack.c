// Frames that outlive their function, poisoned, so that a use after return is caught.
//
// Instrumented code asks for one by size class, and falls back on the real stack if it gets none.
// The sanitizer's own pool is megabytes large and cannot be reset; this one is a short ring.
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "../base/shadow.h"
#include "state.h"

enum { CLASSES = 11, SMALLEST_FRAME_BYTES = 64, RING = 32, LARGE_RING = 8, LARGE_FROM_CLASS = 5 };

static LF_KEPT uint8_t *pools[CLASSES];
static size_t handed_out[CLASSES];
static uint8_t in_use[CLASSES][RING];

static size_t frame_bytes(unsigned class) { return (size_t)SMALLEST_FRAME_BYTES << class; }
static size_t ring_of(unsigned class) { return class < LARGE_FROM_CLASS ? RING : LARGE_RING; }

void lf_fake_stack_init(void) {
  for (unsigned class = 0; class < CLASSES; class ++) {
    const size_t size = frame_bytes(class) * (ring_of(class) + 1);
    uint8_t *pool = lf_raw_map(NULL, size, PROT_READ | PROT_WRITE, 0);
    if (!pool)
      lf_raw_fail("map stack frames");
    pools[class] = (uint8_t *)lf_round_up((uintptr_t)pool, frame_bytes(class));
  }
}

void lf_fake_stack_reset(void) {
  for (unsigned class = 0; class < CLASSES; class ++)
    lf_raw_fill(pools[class], 0, lf_min(handed_out[class], ring_of(class)) * frame_bytes(class));
}

void lf_fake_stack_visit_live(lf_span_visitor *visit) {
  for (unsigned class = 0; class < CLASSES; class ++)
    for (size_t slot = 0; slot < ring_of(class); slot++)
      if (in_use[class][slot])
        visit(pools[class] + slot * frame_bytes(class), frame_bytes(class));
}

#if LF_SANITIZER

// Instrumented code frees a small frame by itself, through this pointer in the frame's last word.
static uint8_t **flag_of(uint8_t *frame, unsigned class) {
  return (uint8_t **)(frame + frame_bytes(class)) - 1;
}

static inline uint8_t *take(unsigned class) {
  if (!__libc_single_threaded || !pools[class])
    return NULL;
  for (size_t tries = ring_of(class); tries > 0; tries--) {
    const size_t slot = handed_out[class]++ % ring_of(class);
    if (in_use[class][slot])
      continue;
    uint8_t *frame = pools[class] + slot * frame_bytes(class);
    in_use[class][slot] = 1;
    *flag_of(frame, class) = &in_use[class][slot];
    lf_shadow_set(frame, frame_bytes(class), 0);
    return frame;
  }
  return NULL;
}

static inline void give_back(uint8_t *frame, unsigned class) {
  **flag_of(frame, class) = 0;
  lf_shadow_set(frame, frame_bytes(class), LF_SHADOW_RETURNED);
}

// NOLINTBEGIN(bugprone-macro-parentheses): these define functions
#define FRAME_CLASS(class)                                                                         \
  uint8_t *__wrap___asan_stack_malloc_##class(void) { return take(class); }                        \
  void __wrap___asan_stack_free_##class(uint8_t *frame) { give_back(frame, class); }
// NOLINTEND(bugprone-macro-parentheses)

FRAME_CLASS(0)
FRAME_CLASS(1)
FRAME_CLASS(2)
FRAME_CLASS(3)
FRAME_CLASS(4)
FRAME_CLASS(5)
FRAME_CLASS(6)
FRAME_CLASS(7)
FRAME_CLASS(8)
FRAME_CLASS(9)
FRAME_CLASS(10)

#endif
