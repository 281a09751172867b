// The fork server and its worker, which start runs.
#ifndef LEOFUZZ_RUNTIME_SERVER_H
#define LEOFUZZ_RUNTIME_SERVER_H

#include "../hooks/hooks.h"

// arguments.c
extern int lf_run_argc;
extern char **lf_run_argv;
void lf_arguments_init(int argc, char **argv);
void lf_arguments_take_ordered(void); // as a run starts

// harness_run.c
bool lf_harness_try_initialising(void); // whether a snapshot can hold what that leaves
void lf_harness_initialise(void);       // for all later runs
void lf_harness_ready(void);            // for a call outside a run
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

// processes.c
extern pid_t lf_process_spared; // a child that is no stray; 0 once it has died
void lf_processes_init(void);
pid_t lf_process_start_worker(void); // returns 0 in the worker
void lf_process_become_worker(void);
int lf_process_reap(pid_t worker); // kills it and all that it has started; returns how it ended

// early_calls.c
struct lf_call {
  long number, arguments[6];
  bool is_private; // to the dynamic linker or the sanitizer
};
void lf_calls_init(void);
bool lf_call_is_early(const struct lf_call *call);
long lf_call_make(const struct lf_call *call);

// pause.c: system calls are numbered from 1
struct lf_pause {
  bool can_resume;
  uint64_t calls;
  uint64_t last_safe_call; // if it has gone too far; else 0
};
struct lf_pause lf_program_run_to_pause(uint64_t at_latest);
_Noreturn void lf_program_resume(void);

// first_call.c: for a process that ends afterwards
bool lf_first_call_reads_differently(void);

// warm_up.c
struct lf_set_up {
  bool is_ready;
  uint64_t cost, last_safe_call;
};
struct lf_set_up lf_warm_up(uint64_t last_call);
// Starts a run with what the set-up has left, if any. A paused program goes on, and does not
// return.
void lf_warm_up_replay(void);

// warm_server.c
void lf_warm_server_start(void); // returns in each warm worker too, which has lf_run_worker set
pid_t lf_warm_server_fork(void); // without a warm server it starts a cold worker, and may return 0

// run.c
void lf_run_init(void);
// Returns only if the run, its result in `pending`, has been undone.
void lf_run(const uint8_t *input, size_t length);

#endif
