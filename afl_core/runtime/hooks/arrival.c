// A run has come to the pursued target, or to its guards: by which calls, how deep and how often.
#include "hooks.h"

// Just past what 16 bits can count. More would only make the runs slow.
enum { MOST_ARRIVALS = 66000 };

static int64_t arrivals;

// A line's values are kept apart by its caller, and by how much of a report's stack they come with.
static void note_context(const char *code, const char *caller) {
  const unsigned matched = lf_frames_matched[LF_STACK_OF_CRASH];
  lf_watched_note(LF_FEATURE_CONTEXT, lf_mix(lf_watched_place(code), lf_watched_context(caller)));
  lf_watched_raise(LF_EXTREME_REPORTED_FRAMES, matched);
  lf_watched_raise(LF_EXTREME_DEPTH, (int64_t)lf_watched_depth());
  if (arrivals < MOST_ARRIVALS)
    lf_watched_raise(LF_EXTREME_ARRIVALS, ++arrivals);
  lf_watch_set_context(lf_mix(lf_mix(lf_watched_place(code), matched), lf_watched_place(caller)));
}

void leofuzz_watch_arrival(uint32_t probe, uint32_t slot, const char *caller) {
  (void)probe, (void)slot;
  if (lf_watched_signals & LF_WATCHES_CONTEXT)
    note_context(__builtin_return_address(0), caller);
  if (lf_watched_signals & LF_WATCHES_OBJECTS)
    lf_objects_note_arrival();
  lf_slice_note_arrival();
}
