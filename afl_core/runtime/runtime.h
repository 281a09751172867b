// The runtime that is linked into programs. Every file includes this one last.
//
// A run is undone by writing back a snapshot of the process's data: the program's, every
// library's and this runtime's. So a variable here is reset after each run unless it is LF_KEPT.
//
// A function named __wrap_X replaces X in the program; the link step reads the names from the
// compiled runtime.
#ifndef LEOFUZZ_RUNTIME_H
#define LEOFUZZ_RUNTIME_H

#include <signal.h>

#include "basics.h"
#include "protocol.h"

// Lets crash.c tell the runtime's frames from the program's.
#pragma clang section text = "leofuzz_text"

#define LF_KEPT __attribute__((section("leofuzz_kept")))
#define LF_REPLACEABLE __attribute__((weak)) // the program may bring its own

// Defined by the pass.
extern uint8_t leofuzz_edges[], leofuzz_probes[];
extern const uint32_t leofuzz_edges_count, leofuzz_probes_count;
void leofuzz_constructors(int argc, char **argv, char **envp);
void leofuzz_destructors(int argc, char **argv, char **envp);

static inline size_t lf_map_bytes(uint32_t count) { return lf_round_up(count + 1, LF_PAGE_BYTES); }

// server.c
extern struct lf_channel *lf_channel;

// raw.c: memory functions that the sanitizer does not see
extern void *(*lf_raw_copy)(void *to, const void *from, size_t size); // may overlap
extern void *(*lf_raw_fill)(void *to, int byte, size_t size);
extern int (*lf_raw_compare)(const void *left, const void *right, size_t size);
void lf_raw_init(void);
void *lf_raw_function(const char *name);                            // of the C library
void *lf_raw_map(void *at, size_t size, int protection, int flags); // anonymous; NULL on failure
void lf_raw_unmap(void *at, size_t size);
_Noreturn void lf_raw_exit(int status);
_Noreturn void lf_raw_fail(const char *what); // of the runtime's own set-up

// run.c
extern int64_t leofuzz_fuel;
extern int lf_run_argc;
extern char **lf_run_argv;
void lf_run_init(int argc, char **argv);
void lf_run_adopt(void); // this process is a new worker
// Returns only if the run, its result in `pending`, has been undone.
void lf_run(const uint8_t *input, size_t length);
void lf_run_taint(enum lf_taint taint);
void lf_run_note_excess(void);       // an allocation has met the memory limit
bool lf_run_forgive_libraries(void); // true if that leaves no taint
// `stack_low` is the lowest stack address in use, or NULL if the process cannot go on.
_Noreturn void lf_run_end(enum lf_outcome outcome, uint64_t signature, void *stack_low);
_Noreturn void leofuzz_out_of_fuel(void);
void leofuzz_dead_end(void); // no target can follow

static inline void lf_run_charge(uint64_t fuel) {
  leofuzz_fuel -= (int64_t)fuel;
  if (leofuzz_fuel < 0)
    leofuzz_out_of_fuel();
}

// harness_run.c
bool lf_harness_try_initialising(void); // whether a snapshot can hold what that leaves
void lf_harness_initialise(void);       // for all later runs
_Noreturn void lf_harness_run(const uint8_t *input, size_t length);

// custom_mutation.c
void lf_custom_mutation_announce(void);
void lf_custom_mutation_run(void);

// compare_log.c
void lf_compare_log_reset(void);

// watch.c
extern uint32_t leofuzz_pursued; // a step's probe, or LF_NO_PROBE

// crash.c
extern sigset_t lf_crash_signals;
void lf_crash_init(void);
_Noreturn void lf_crash(void);                   // a bad access was about to happen
_Noreturn void lf_crash_at(const void *address); // likewise
uint64_t lf_crash_signature_here(void);          // never 0

// hang.c: for the server, before and after it kills the worker
uint8_t *lf_hang_watch(void);
void lf_hang_mark(uint8_t *earlier);

// snapshot.c
void lf_snapshot_take(void);
bool lf_snapshot_restore(void); // false if a new worker would be faster

// hidden_state.c
void lf_hidden_state_init(void);
void lf_hidden_state_load_locale(void);

// libraries.c
void lf_libraries_init(void);
bool lf_libraries_changed(void);
bool lf_libraries_load_wanted(void);

// heap.c
enum lf_family { LF_FROM_MALLOC, LF_FROM_NEW, LF_FROM_NEW_ARRAY };
#define LF_ANY_SIZE SIZE_MAX
void *lf_heap_allocate(size_t size, size_t alignment, enum lf_family family, bool zeroed);
void lf_heap_release(void *block, enum lf_family family, size_t size, const void *caller);
uint16_t lf_heap_freer(const void *address);          // a hash of the call that freed it; else 0
bool lf_heap_size(const void *block, size_t *size);   // false if it is no live block of ours
void lf_heap_account(int64_t bytes);                  // memory held outside the heap
void lf_heap_move(void *to, void *from, size_t size); // `from` is about to be released
void lf_heap_unlock(void);
void lf_heap_prepare_to_seal(void);  // until the seal, large blocks too lie where it covers them
uint8_t *lf_heap_seal(size_t *used); // what is allocated now belongs to the snapshot
void lf_heap_reset(void);

// mappings.c
bool lf_mappings_are_none(void);
void lf_mappings_reset(void);

// fake_stack.c
void lf_fake_stack_init(void);
void lf_fake_stack_reset(void);

// process_state.c
void lf_process_state_save(void);
bool lf_process_state_is_untouched(void);
void lf_process_state_restore(void);

// files.c
void lf_files_init(void);
bool lf_files_prepare(const uint8_t *input, size_t length); // with NULL, the input is not written
void lf_files_sweep(void);
bool lf_files_are_untouched(void);
bool lf_files_restore(void);

#endif
