// One run of the program: start it, catch every way it can end, and undo it.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "harness.h"
#include "shadow.h"

enum {
  CLEARED_STACK_BYTES = 32 << 10,
  GROWTH_CHECK_INTERVAL = 128,
  GROWTH_LIMIT_PAGES = 1 << 15, // stays well under the kernel's 65,530 mappings
};

int __real_main(int argc, char **argv, char **envp);

int64_t leofuzz_fuel = INT64_MAX;

int lf_run_argc;
char **lf_run_argv;

static enum lf_taint taint;
static uint64_t excess;

static LF_KEPT pid_t worker;
static LF_KEPT void *resume_point[5];
static LF_KEPT uint8_t *stack_high, *stack_low;

// Moves a string list to the heap, where the snapshot covers it.
static char **copy_strings(char **strings) {
  size_t count = 0;
  while (strings[count])
    count++;
  char **copy = lf_heap_allocate((count + 1) * sizeof *copy, 0, LF_FROM_MALLOC, true);
  for (size_t index = 0; index < count; index++) {
    const size_t size = strlen(strings[index]) + 1;
    copy[index] =
        lf_raw_copy(lf_heap_allocate(size, 0, LF_FROM_MALLOC, true), strings[index], size);
  }
  return copy;
}

static bool is_worker(void) { return getpid() == worker; }

// Registered before any of the program's handlers, so exit() calls it after them all.
static void end_at_exit(void) {
  if (worker == 0)
    return;
  leofuzz_destructors(lf_run_argc, lf_run_argv, environ);
  const uint64_t signature = leofuzz_harness_test ? lf_crash_signature_here() : 0;
  if (is_worker())
    lf_run_end(LF_EXITED, signature, __builtin_frame_address(0));
}

static void note_fork(void) {
  if (worker)
    lf_run_taint(LF_TAINT_FORK);
}

void lf_run_init(int argc, char **argv) {
  lf_run_argc = argc;
  lf_run_argv = copy_strings(argv);
  environ = copy_strings(environ);
  if (atexit(end_at_exit) != 0 || pthread_atfork(note_fork, NULL, lf_heap_unlock) != 0)
    lf_raw_fail("register its handlers");
}

void lf_run_adopt(void) { worker = getpid(); }

void lf_run_taint(enum lf_taint reason) {
  if (taint == LF_CLEAN || reason != LF_TAINT_LIBRARY)
    taint = reason;
}

void lf_run_note_excess(void) {
  if (!excess)
    excess = lf_crash_signature_here();
}

bool lf_run_forgive_libraries(void) {
  if (taint == LF_TAINT_LIBRARY)
    taint = LF_CLEAN;
  return taint == LF_CLEAN;
}

void lf_run_end(enum lf_outcome outcome, uint64_t signature, void *stack_in_use) {
  if (!is_worker()) {
    if (lf_channel->replies.of_child.outcome == LF_NO_OUTCOME)
      lf_channel->replies.of_child =
          (struct lf_result){.outcome = outcome, .taint = LF_TAINT_FORK, .signature = signature};
    lf_raw_exit(1);
  }
  // A coroutine's stack is not the one that `resume_point` and its shadow belong to.
  const bool on_main_stack = (size_t)(stack_high - (uint8_t *)stack_in_use) < (64U << 20);
  if (stack_in_use && !on_main_stack)
    taint = LF_TAINT_PROCESS;
  if (!__libc_single_threaded)
    taint = LF_TAINT_THREADS;
  else if (stack_in_use && lf_libraries_changed())
    taint = LF_TAINT_LIBRARY;
  const struct lf_orders *orders = &lf_channel->orders;
  lf_channel->replies.pending = (struct lf_result){
      .outcome = outcome,
      .taint = taint,
      .cost = lf_min(orders->fuel - (uint64_t)leofuzz_fuel, orders->fuel),
      .signature = signature,
      .excess = excess,
  };
  if (!orders->in_process || taint != LF_CLEAN || !on_main_stack)
    lf_raw_exit(0);
  stack_low = stack_in_use;
  __builtin_longjmp(resume_point, 1);
}

void leofuzz_out_of_fuel(void) { lf_run_end(LF_OUT_OF_FUEL, 0, __builtin_frame_address(0)); }

void leofuzz_dead_end(void) {
  if (is_worker())
    lf_run_end(LF_EXITED, 0, __builtin_frame_address(0));
}

_Noreturn void __wrap__exit(int status) {
  if (!is_worker())
    lf_raw_exit(status);
  lf_run_end(LF_EXITED, 0, __builtin_frame_address(0));
}

_Noreturn void __wrap__Exit(int status) { __wrap__exit(status); }

// What a library maps for itself (locales, say) is forgotten by the snapshot but stays mapped.
static bool has_grown(void) {
  static LF_KEPT uint64_t runs, first_mapped, first_resident;
  if (runs++ % GROWTH_CHECK_INTERVAL != 0)
    return false;
  char text[128] = {0};
  const int file = open("/proc/self/statm", O_RDONLY);
  const bool was_read = read(file, text, sizeof text - 1) > 0;
  close(file);
  char *rest = text;
  const uint64_t mapped = strtoull(text, &rest, 10), resident = strtoull(rest, NULL, 10);
  if (runs == 1) {
    first_mapped = mapped;
    first_resident = resident;
  }
  return !was_read ? runs > 1
                   : mapped > first_mapped + GROWTH_LIMIT_PAGES ||
                         resident > first_resident + GROWTH_LIMIT_PAGES;
}

static bool undo(void) {
  uint8_t *low = (uint8_t *)((uintptr_t)stack_low & -(uintptr_t)LF_PAGE_BYTES) - LF_PAGE_BYTES;
  lf_shadow_set(low, stack_high - low, 0);
  lf_process_state_restore();
  lf_mappings_reset();
  lf_heap_reset();
  lf_fake_stack_reset();
  return lf_files_restore() && !has_grown() && lf_snapshot_restore();
}

// Uninitialised variables should not depend on the run before.
__attribute__((noinline)) static void clear_stack(void) {
  uint8_t area[CLEARED_STACK_BYTES];
  lf_raw_fill(area, 0, sizeof area);
}

__attribute__((noinline)) _Noreturn static void start(const uint8_t *input, size_t length) {
  clear_stack();
  leofuzz_fuel = (int64_t)lf_channel->orders.fuel;
  errno = 0;
  excess = 0; // a harness's initialisation is no part of a run
  if (leofuzz_harness_test)
    lf_harness_run(input, length);
  leofuzz_constructors(lf_run_argc, lf_run_argv, environ);
  exit(__real_main(lf_run_argc, lf_run_argv, environ));
}

void lf_run(const uint8_t *input, size_t length) {
  stack_high = __builtin_frame_address(0);
  if (__builtin_setjmp(resume_point) == 0)
    start(input, length);
  if (!undo())
    lf_raw_exit(0);
}
