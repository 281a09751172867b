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
enum { LF_MAIN_STACK_BYTES = 64 << 20 }; // any address further down is on another stack
extern int64_t leofuzz_fuel;
extern uint64_t lf_run_excess; // see lf_result
extern uint64_t lf_run_detail; // likewise
extern uint8_t lf_run_exit_status;
extern pid_t lf_run_worker; // 0 in the server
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

// watched.c
extern uint32_t leofuzz_pursued;    // a step's probe, or LF_NO_PROBE
extern uint32_t lf_watched_signals; // of enum lf_signal; none unless a step is pursued
void lf_watched_start(void);        // before a run
uint64_t lf_watched_depth(void);    // of the stack, in bytes
// Hashes that are the same in every process.
uint64_t lf_watched_place(const void *code);
uint64_t lf_watched_context(const void *code); // also of most chains of calls that lead there

// Each kind has a part of the map to itself, so that a flood of one hides no other.
enum lf_feature { LF_FEATURE_CONTEXT, LF_FEATURE_OBJECT, LF_FEATURE_RANGE, LF_FEATURE_FEEDER };
enum { LF_FEATURES_OF_A_KIND = LF_FEATURES / (LF_FEATURE_FEEDER + 1) };

static inline void lf_watched_note(enum lf_feature kind, uint64_t hash) {
  const size_t first = (size_t)kind * LF_FEATURES_OF_A_KIND;
  lf_channel->replies.watched.features[first + hash % LF_FEATURES_OF_A_KIND] = 1;
}

static inline void lf_watched_raise(enum lf_extreme which, int64_t value) {
  int64_t *extreme = &lf_channel->replies.watched.extremes[which];
  if (value > *extreme)
    *extreme = value;
}

// frames.c
enum lf_stack { LF_STACK_OF_CRASH, LF_STACK_OF_FREE, LF_STACK_OF_ALLOCATION, LF_STACKS };
extern unsigned lf_frames_matched[LF_STACKS]; // of the report's, that are being called right now

// crash.c
extern sigset_t lf_crash_signals;
void lf_crash_init(void);
_Noreturn void lf_crash(void);                   // a bad access was about to happen
_Noreturn void lf_crash_freed_by(uint16_t call); // likewise; a hash of the call to free, or 0
void lf_crash_add_detail(uint64_t fact);
uint64_t lf_crash_signature_here(void); // never 0

#endif
