// What a run tells the pursuit: see struct lf_watched.
#include "novelty.h"

#include "run.h"

extern const char __executable_start[];

LF_KEPT uint32_t leofuzz_pursued = LF_NO_PROBE;
LF_KEPT uint32_t lf_watched_signals;

void lf_watched_start(void) {
  const struct lf_focus *focus = &lf_channel->orders.focus;
  leofuzz_pursued = focus->probe;
  lf_watched_signals = focus->probe == LF_NO_PROBE ? 0 : focus->signals;
  if (focus->probe == LF_NO_PROBE)
    return;
  struct lf_watched *watched = &lf_channel->replies.watched;
  lf_raw_fill(watched->features, 0, sizeof watched->features);
  lf_clear_extremes(watched);
}

// 0 on a thread's or a coroutine's stack.
uint64_t lf_watched_depth(void) {
  const uint64_t depth = lf_run_return.stack_high - (uint8_t *)__builtin_frame_address(0);
  return depth < LF_MAIN_STACK_BYTES ? depth : 0;
}

uint64_t lf_watched_place(const void *code) {
  return lf_mix(0, (uintptr_t)code - (uintptr_t)__executable_start);
}

// Chains of calls seldom need the same room on the stack, so no frame is walked. A recursion has
// no end of depths, so they fall into a few classes.
uint64_t lf_watched_context(const void *code) {
  enum { DEPTH_CLASSES = 16 }; // a guess
  return lf_mix(lf_watched_place(code), lf_mix(0, lf_watched_depth()) % DEPTH_CLASSES);
}
