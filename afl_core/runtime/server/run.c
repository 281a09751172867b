// One run of the program: start it, and undo it once it has ended.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

#include "../base/shadow.h"
#include "server.h"

enum {
  GROWTH_CHECK_INTERVAL = 128,
  GROWTH_LIMIT_PAGES = 1 << 15, // stays well under the kernel's 65,530 mappings
};

int __real_main(int argc, char **argv, char **envp);

// Registered before any of the program's handlers, so exit() calls it after them all.
static void end_at_exit(int status, void *unused) {
  (void)unused;
  if (lf_run_worker == 0)
    return;
  lf_run_exit_status = status;
  leofuzz_destructors(lf_run_argc, lf_run_argv, environ);
  const uint64_t signature = leofuzz_harness_test ? lf_crash_signature_here() : 0;
  if (lf_run_is_in_worker())
    lf_run_end(LF_EXITED, signature, __builtin_frame_address(0));
}

static void note_fork(void) {
  if (lf_run_worker)
    lf_run_fail_reset(LF_RESET_FAILED_FORK);
}

void lf_run_init(void) {
  if (on_exit(end_at_exit, NULL) != 0 || pthread_atfork(note_fork, NULL, lf_heap_unlock) != 0)
    lf_raw_fail("register its handlers");
}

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
  uint8_t *low =
      (uint8_t *)((uintptr_t)lf_run_return.stack_low & -(uintptr_t)LF_PAGE_BYTES) - LF_PAGE_BYTES;
  lf_shadow_set(low, lf_run_return.stack_high - low, 0);
  lf_process_state_restore();
  lf_heap_reset();
  lf_fake_stack_reset();
  if (!lf_mappings_reset() || !lf_files_restore() || has_grown() || !lf_snapshot_restore())
    return false;
  lf_process_state_restore_keys();
  return true;
}

__attribute__((noinline)) _Noreturn static void start(const uint8_t *input, size_t length) {
  leofuzz_fuel = (int64_t)lf_channel->orders.fuel;
  lf_warm_up_replay();
  lf_arguments_take_ordered();
  lf_stack_clear();
  errno = 0;
  if (leofuzz_harness_test)
    lf_harness_run(input, length);
  leofuzz_constructors(lf_run_argc, lf_run_argv, environ);
  exit(__real_main(lf_run_argc, lf_run_argv, environ));
}

void lf_run(const uint8_t *input, size_t length) {
  lf_run_return.stack_high = __builtin_frame_address(0);
  if (__builtin_setjmp(lf_run_return.point) == 0)
    start(input, length);
  if (!undo())
    lf_raw_exit(0);
}
