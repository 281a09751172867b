// Lets LeakSanitizer work where ptrace is refused, as in many containers and under a debugger.
//
// It stops a program's threads with ptrace while it scans their stacks. A thread that is alone has
// none to stop, so here it scans its own.
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STOP_THE_WORLD "_ZN11__sanitizer12StopTheWorldEPFvRKNS_20SuspendedThreadsListEPvES3_"

enum { REGISTERS_AVAILABLE = 1, LINKS_WITH_ONE_THREAD = 3 };

struct threads;

// The virtual functions of the sanitizer's SuspendedThreadsList, from LLVM 12 on.
struct methods {
  int (*registers)(const struct threads *, uintptr_t index, void *registers, uintptr_t *stack);
  uintptr_t (*count)(const struct threads *);
  uint64_t (*id)(const struct threads *, uintptr_t index);
};

struct threads {
  const struct methods *methods;
};

typedef void scan_function(const struct threads *, void *argument);

// Weak, for a link with the sanitizer's shared library, which calls its own.
void stop_with_ptrace(scan_function *, void *) __asm__("__real_" STOP_THE_WORLD)
    __attribute__((weak));
void stop_the_world(scan_function *, void *) __asm__("__wrap_" STOP_THE_WORLD);

// The registers are on the stack, above the list.
static int own_registers(const struct threads *threads, uintptr_t index, void *registers,
                         uintptr_t *stack) {
  (void)index, (void)registers;
  *stack = (uintptr_t)threads;
  return REGISTERS_AVAILABLE;
}

static uintptr_t own_count(const struct threads *threads) {
  (void)threads;
  return 1;
}

static uint64_t own_id(const struct threads *threads, uintptr_t index) {
  (void)threads, (void)index;
  return syscall(SYS_gettid);
}

void stop_the_world(scan_function *scan, void *argument) {
  static const struct methods own = {own_registers, own_count, own_id};
  __builtin_unwind_init();
  struct stat tasks; // asked for past the interceptors, since the sanitizer holds its locks
  if (syscall(SYS_stat, "/proc/self/task", &tasks) == 0 && tasks.st_nlink == LINKS_WITH_ONE_THREAD)
    scan(&(struct threads){&own}, argument);
  else
    stop_with_ptrace(scan, argument);
}
