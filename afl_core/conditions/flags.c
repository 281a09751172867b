// A flag for each condition: whether it held when a call that is still running last came to its
// line. A crash triggers a conditional target only with that, so the flags go into the fuzzing
// executable's signatures, and into the confirming executable's reports.
#include "basics.h"
#include "conditions.h"

enum { MOST_CONDITIONS = 1000 }; // as in leofuzz/_static/conditions/insertion.py; the first is 1

_Thread_local uint8_t leofuzz_condition_holds[MOST_CONDITIONS + 1];

uint32_t lf_conditions_hash(void) {
  uint64_t hash = 0;
  for (unsigned number = 1; number <= MOST_CONDITIONS; number++)
    if (leofuzz_condition_holds[number])
      hash = lf_mix(hash, number);
  return (uint32_t)hash;
}

#if LF_REPORTS

void __sanitizer_report_error_summary(const char *line); // prints it where reports go

// Without the C library, whose functions the sanitizer intercepts.
static char *append_number(char *end, unsigned number) {
  if (number >= 10)
    end = append_number(end, number / 10);
  *end = (char)('0' + number % 10);
  return end + 1;
}

// leofuzz/_triage/held_conditions.py reads the last such line before a report.
static void report_flags(void) {
  static const char heading[] = "LeoFuzz: conditions that hold:";
  static char line[sizeof heading + MOST_CONDITIONS * sizeof " 1000"];
  static bool has_reported; // a run may go on after a failed check
  if (!has_reported && !lf_conditions_hash())
    return;
  has_reported = true;
  char *end = line;
  for (const char *from = heading; *from; from++)
    *end++ = *from;
  for (unsigned number = 1; number <= MOST_CONDITIONS; number++)
    if (leofuzz_condition_holds[number]) {
      *end++ = ' ';
      end = append_number(end, number);
    }
  *end = 0;
  __sanitizer_report_error_summary(line);
}

void __asan_on_error(void) { report_flags(); }
void __ubsan_on_report(void) { report_flags(); }

#endif
