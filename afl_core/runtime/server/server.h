// The fork server and its worker, which start runs.
#ifndef LEOFUZZ_RUNTIME_SERVER_H
#define LEOFUZZ_RUNTIME_SERVER_H

#include "../hooks/hooks.h"

// arguments.c
extern int lf_run_argc;
extern char **lf_run_argv;
void lf_arguments_init(int argc, char **argv);

// harness_run.c
bool lf_harness_try_initialising(void); // whether a snapshot can hold what that leaves
void lf_harness_initialise(void);       // for all later runs
_Noreturn void lf_harness_run(const uint8_t *input, size_t length);

// custom_mutation.c
void lf_custom_mutation_announce(void);
void lf_custom_mutation_run(void);

// hang.c: for the server, before and after it kills the worker
uint8_t *lf_hang_watch(pid_t worker);
void lf_hang_mark(uint8_t *earlier);

// run_clock.c: for the server, which reads it once in each interval while a run lasts
struct lf_run_clock {
  uint64_t started_ns, read_ns, used_ns, cpu_ns;
  bool has_cpu;
};
uint64_t lf_run_clock_read(struct lf_run_clock *clock, pid_t worker, uint64_t started_ns,
                           uint64_t interval_ns);

// run.c
void lf_run_init(void);
// Returns only if the run, its result in `pending`, has been undone.
void lf_run(const uint8_t *input, size_t length);

#endif
