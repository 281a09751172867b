// A run goes on after a report, so that one bad read hides no other. This keeps the reports few.
#include "uninitialised.h"

#include <stdint.h>

enum { MOST_REPORTS = 32 };

void __real___msan_warning_with_origin(uint32_t origin);

// Once for each place and its caller.
void __wrap___msan_warning_with_origin(uint32_t origin) {
  static uintptr_t seen[MOST_REPORTS];
  static unsigned count;
  const uintptr_t *const *frame = __builtin_frame_address(0);
  const uintptr_t place = (uintptr_t)__builtin_return_address(0) + (frame[0][1] << 32);
  for (unsigned index = 0; index < MOST_REPORTS; index++)
    if (seen[index] == place)
      return;
  seen[count++ % MOST_REPORTS] = place;
  __real___msan_warning_with_origin(origin);
}

// The checks of library calls come only through here.
void __sanitizer_on_print(const char *text) {
  static unsigned count;
  for (const char *last_line = "SUMMARY:"; *last_line; last_line++)
    if (*text++ != *last_line)
      return;
  if (++count == MOST_REPORTS)
    lf_cut_run_short();
}
