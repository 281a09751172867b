// Counts how many of a report's frames are on the stack. The pass brackets each one's calls.
//
// A longjmp or an exception leaves a frame counted, which only blurs the guidance.
#include "run.h"

enum { FRAMES_OF_A_STACK = 6 }; // as in leofuzz/_build/watch_orders.py

unsigned lf_frames_matched[LF_STACKS];
static unsigned calls[LF_STACKS * FRAMES_OF_A_STACK]; // more than 1 in a recursion

void leofuzz_watch_enter(uint32_t probe, uint32_t frame) {
  (void)probe;
  if (calls[frame]++ == 0)
    lf_frames_matched[frame / FRAMES_OF_A_STACK]++;
}

// A warm run starts inside calls whose start it has not seen.
void leofuzz_watch_leave(uint32_t probe, uint32_t frame) {
  (void)probe;
  if (calls[frame] == 1)
    lf_frames_matched[frame / FRAMES_OF_A_STACK]--;
  calls[frame] -= calls[frame] > 0;
}
