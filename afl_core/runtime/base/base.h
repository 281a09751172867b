// The runtime that is linked into programs. Each layer uses only those above it in this list, and
// has one header, which its files include last:
//
//   base/    the channel, and memory functions that the sanitizer does not see
//   run/     the run in flight: its fuel, and the ways it ends
//   state/   what a run changes and the reset undoes: heap, data, files, mappings, signals
//   hooks/   what instrumented code calls
//   server/  the fork server and its worker, which start runs
//
// A run is undone by writing back a snapshot of the process's data: the program's, every
// library's and this runtime's. So a variable here is reset after each run unless it is LF_KEPT.
//
// A function named __wrap_X replaces X in the program; the link step reads the names from the
// compiled runtime.
#ifndef LEOFUZZ_RUNTIME_BASE_H
#define LEOFUZZ_RUNTIME_BASE_H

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

// channel.c
extern struct lf_channel *lf_channel; // NULL until attached
void lf_channel_attach(void);

// raw.c: memory functions that the sanitizer does not see
extern void *(*lf_raw_copy)(void *to, const void *from, size_t size); // may overlap
extern void *(*lf_raw_fill)(void *to, int byte, size_t size);
extern int (*lf_raw_compare)(const void *left, const void *right, size_t size);
void lf_raw_init(void);
void *lf_raw_function(const char *name);                            // of the C library
void *lf_raw_map(void *at, size_t size, int protection, int flags); // anonymous; NULL on failure
void lf_raw_unmap(void *at, size_t size);
bool lf_raw_protect(void *at, size_t size, int protection);
// A system call that server/pause.c does not see. Returns minus the error's number, if it fails.
long lf_raw_call(long number, long a, long b, long c, long d, long e, long f);
void lf_raw_signal_return(void);      // likewise, where a handler returns to
extern const char lf_raw_calls_end[]; // of those two functions' code
_Noreturn void lf_raw_exit(int status);
_Noreturn void lf_raw_fail(const char *what); // of the runtime's own set-up

#endif
