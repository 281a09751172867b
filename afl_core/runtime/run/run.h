// The run in flight: its fuel, and the ways it ends.
#ifndef LEOFUZZ_RUNTIME_RUN_H
#define LEOFUZZ_RUNTIME_RUN_H

#include <signal.h>

#include "../base/base.h"

// libraries.c and dlopen.c
void *__real_dlopen(const char *name, int flags);
void lf_libraries_init(void);
bool lf_libraries_changed(void);
bool lf_libraries_load_wanted(void);

// end.c
extern int64_t leofuzz_fuel;
extern uint64_t lf_run_excess; // see lf_result
extern uint64_t lf_run_detail; // likewise
extern pid_t lf_run_worker;    // 0 in the server
// Where lf_run_end jumps to, and the stack that the run has used.
extern struct lf_run_return {
  void *point[5];
  uint8_t *stack_high, *stack_low;
} lf_run_return;
bool lf_run_is_in_worker(void); // and not in a process that the run started
void lf_run_fail_reset(enum lf_reset_failure reason);
bool lf_run_accept_libraries(void); // those loaded so far; true if nothing else fails the reset
// `stack_low` is the lowest stack address in use, or NULL if the process cannot go on.
_Noreturn void lf_run_end(enum lf_outcome outcome, uint64_t signature, void *stack_low);
_Noreturn void leofuzz_out_of_fuel(void);
void leofuzz_dead_end(void); // no target can follow

static inline void lf_run_charge(uint64_t fuel) {
  leofuzz_fuel -= (int64_t)fuel;
  if (leofuzz_fuel < 0)
    leofuzz_out_of_fuel();
}

// crash.c
extern sigset_t lf_crash_signals;
void lf_crash_init(void);
_Noreturn void lf_crash(void);                   // a bad access was about to happen
_Noreturn void lf_crash_freed_by(uint16_t call); // likewise; a hash of the call to free, or 0
void lf_crash_add_detail(uint64_t fact);
uint64_t lf_crash_signature_here(void); // never 0

#endif
