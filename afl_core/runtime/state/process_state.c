// State that the kernel and the processor keep for a process, which no snapshot of memory holds.
//
// What is cheap to set is set after every run, signal handlers are put back if the program touched
// them, and a run that changes anything else gets a new process.
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "state.h"

enum { THREAD_KEYS = 32 }; // whose values lie in the thread's control block; others are in the heap

static LF_KEPT struct {
  void *key_values[THREAD_KEYS];
  struct sigaction handlers[NSIG];
  sigset_t blocked;
  stack_t signal_stack;
  mode_t file_mask;
  uint32_t sse_control;
  uint16_t x87_control;
} saved;

static uint64_t touched_signals; // bit n - 1 for signal n
static bool touched_timers, touched_signal_stack, has_thread_keys;

int __real_sigaction(int number, const struct sigaction *action, struct sigaction *old);
int __real_setitimer(int which, const struct itimerval *value, struct itimerval *old);
int __real_pthread_key_create(pthread_key_t *key, void (*destructor)(void *));

void lf_process_state_save(void) {
  for (int number = 1; number < NSIG; number++)
    __real_sigaction(number, NULL, &saved.handlers[number]);
  sigprocmask(SIG_BLOCK, NULL, &saved.blocked);
  syscall(SYS_sigaltstack, NULL, &saved.signal_stack);
  saved.file_mask = umask(0);
  umask(saved.file_mask);
  __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(saved.sse_control), "=m"(saved.x87_control));
  for (pthread_key_t key = 0; key < THREAD_KEYS; key++)
    saved.key_values[key] = pthread_getspecific(key);
  touched_signals = 0;
  touched_signal_stack = false;
}

bool lf_process_state_is_untouched(void) {
  return !touched_signals && !touched_timers && !touched_signal_stack && !has_thread_keys;
}

bool lf_process_state_has_timers(void) { return touched_timers; }

void lf_process_state_restore_keys(void) {
  for (pthread_key_t key = 0; key < THREAD_KEYS; key++)
    pthread_setspecific(key, saved.key_values[key]);
}

void lf_process_state_restore_mask(void) {
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &saved.blocked, NULL, sizeof(uint64_t));
}

void lf_process_state_restore(void) {
  static const struct itimerval stopped;
  for (int timer = ITIMER_REAL; touched_timers && timer <= ITIMER_PROF; timer++)
    __real_setitimer(timer, &stopped, NULL);
  for (uint64_t left = touched_signals; left; left &= left - 1) {
    const int number = __builtin_ctzll(left) + 1;
    __real_sigaction(number, &saved.handlers[number], NULL);
  }
  if (touched_signal_stack)
    syscall(SYS_sigaltstack, &saved.signal_stack, NULL);
  lf_process_state_restore_mask();
  umask(saved.file_mask);
  __asm__ volatile("fninit; ldmxcsr %0; fldcw %1"
                   :
                   : "m"(saved.sse_control), "m"(saved.x87_control));
}

static void touch_signal(long number) {
  if ((int)number >= 1 && (int)number < NSIG)
    touched_signals |= UINT64_C(1) << ((int)number - 1);
}

static void fail_reset_unless(bool only_asks) {
  if (!only_asks)
    lf_run_fail_reset(LF_RESET_FAILED_PROCESS);
}

// The thread's value would survive from the run that had this key before.
int __wrap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
  has_thread_keys = true;
  const int status = __real_pthread_key_create(key, destructor);
  return status ? status : pthread_setspecific(*key, NULL);
}

// Passes a call on after `note`. Each of these takes at most six integers or pointers.
#define NOTED(name, note)                                                                          \
  long __real_##name##_(long, long, long, long, long, long) __asm__("__real_" #name);              \
  long __wrap_##name(long a, long b, long c, long d, long e, long f) {                             \
    note;                                                                                          \
    return __real_##name##_(a, b, c, d, e, f);                                                     \
  }

NOTED(sigaction, touch_signal(a))
NOTED(signal, touch_signal(a))
NOTED(__sysv_signal, touch_signal(a))
NOTED(sysv_signal, touch_signal(a))
NOTED(bsd_signal, touch_signal(a))
NOTED(sigset, touch_signal(a))
NOTED(sigaltstack, touched_signal_stack |= a != 0)
NOTED(alarm, touched_timers = true)
NOTED(ualarm, touched_timers = true)
NOTED(setitimer, touched_timers = true)
NOTED(system, lf_run_fail_reset(LF_RESET_FAILED_FORK))
NOTED(popen, lf_run_fail_reset(LF_RESET_FAILED_FORK))
NOTED(posix_spawn, lf_run_fail_reset(LF_RESET_FAILED_FORK))
NOTED(posix_spawnp, lf_run_fail_reset(LF_RESET_FAILED_FORK))
NOTED(chroot, lf_run_fail_reset(LF_RESET_FAILED_PROCESS))
NOTED(mprotect, lf_run_fail_reset(LF_RESET_FAILED_PROCESS))
NOTED(prctl, lf_run_fail_reset(LF_RESET_FAILED_PROCESS))
NOTED(sbrk, fail_reset_unless(a == 0))
NOTED(setgid, lf_run_fail_reset(LF_RESET_FAILED_PROCESS))
NOTED(setuid, lf_run_fail_reset(LF_RESET_FAILED_PROCESS))
NOTED(setrlimit, lf_run_fail_reset(LF_RESET_FAILED_PROCESS))
NOTED(setrlimit64, lf_run_fail_reset(LF_RESET_FAILED_PROCESS))
NOTED(shmat, lf_run_fail_reset(LF_RESET_FAILED_PROCESS))
NOTED(timer_create, lf_run_fail_reset(LF_RESET_FAILED_PROCESS))

// A wrapper cannot return twice on one stack, and fork is a valid vfork.
pid_t __wrap_vfork(void) { return fork(); }
