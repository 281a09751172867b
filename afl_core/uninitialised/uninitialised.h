// Linked into the executable that has MemorySanitizer. It is not instrumented itself.
#ifndef LEOFUZZ_UNINITIALISED_H
#define LEOFUZZ_UNINITIALISED_H

#include <unistd.h>

// Ends a run of which no more can be said. leofuzz/_triage/oracles.py knows the status.
_Noreturn static inline void lf_cut_run_short(void) { _exit(87); }

#endif
