// Stands between the kernel and the program's handlers for faults, so that they hide no crash.
//
// `sigaction` and its kin only note such a handler, whoever sets it. When a fault comes:
//
//   - If it is a bug whatever a handler does, as a null pointer is, it is reported at once.
//   - Else the handler runs. If it repairs the cause and returns, the program goes on.
//   - If it ends the program, or returns to the same fault for ever, that fault is reported.
//   - It may jump out of a fault that programs cause on purpose, such as one on a guard page.
//
// Until the program has read its input no fault is the input's doing, and any may be a probe.
#include "fault_handlers.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "changes.h"
#include "harness.h"

#pragma clang section text = "leofuzz_text" // see runtime/base/base.h

#define WEAK __attribute__((weak)) // unless the sanitizer has a weak one, which would come first
#define SHADOW_START UINT64_C(0x7fff8000)
#define SHADOW_END UINT64_C(0x10007fff8000)

enum {
  NULL_PAGE_BYTES = 64 << 10,
  STACK_FAULT_MARGIN = 64 << 10,
  MOST_REPEATS = 1000, // of a fault with the very same registers; a guess
};

void __asan_handle_no_return(void) __attribute__((weak));

static struct {
  bool is_taken_over;
  struct sigaction own; // the program's
  void (*report)(int, siginfo_t *, void *);
} signals[NSIG];

// The last fault whose handler was started. A jump may have left that handler since.
static __thread struct handling {
  void *report_point[5];
  pid_t process;
  bool may_jump;
} handling;

static char input_path[4096];

static bool is_fault_signal(int number) {
  static const int faults[] = {LF_FAULT_SIGNALS};
  for (size_t index = 0; index < LF_COUNT(faults); index++)
    if (faults[index] == number)
      return true;
  return false;
}

// With both times set, this is no access to whoever watches the file.
__attribute__((constructor)) void lf_faults_mark_input_unread(void) {
  const char *path = input_path[0] ? NULL : getenv(LF_INPUT_VARIABLE);
  for (size_t at = 0; path && path[at] && at < sizeof input_path - 1; at++)
    input_path[at] = path[at];
  const struct timespec times[] = {{0}, {.tv_nsec = UTIME_NOW}};
  LF_CALL(SYS_utimensat, AT_FDCWD, input_path, times);
}

static bool has_read_input(void) {
  if (leofuzz_harness_is_testing)
    return leofuzz_harness_is_testing();
  struct stat input = {0};
  struct statfs mount = {0};
  return input_path[0] &&
         (LF_CALL(SYS_stat, input_path, &input) != 0 || input.st_atime != 0 ||
          LF_CALL(SYS_statfs, input_path, &mount) != 0 || (mount.f_flags & ST_NOATIME));
}

// ud2 or ud1, which compilers emit for a failed check.
static bool is_trap(const uint8_t *code) {
  code += code[0] == 0x67;
  return code[0] == 0x0f && (code[1] == 0x0b || code[1] == 0xb9);
}

static bool is_beyond_repair(const siginfo_t *info, const greg_t *registers) {
  const uintptr_t address = (uintptr_t)info->si_addr;
  if (address < NULL_PAGE_BYTES)
    return true;
  if (info->si_code == SEGV_ACCERR)
    return LF_SANITIZER && address >= SHADOW_START && address < SHADOW_END;
  const bool is_told_where = signals[SIGSEGV].own.sa_flags & SA_SIGINFO;
  return !is_told_where ||
         address - registers[REG_RSP] + STACK_FAULT_MARGIN < (uintptr_t)2 * STACK_FAULT_MARGIN;
}

static bool is_sent(const siginfo_t *info) { return info->si_code <= 0; }

static bool is_plain_bug(int number, const siginfo_t *info, const greg_t *registers) {
  return !is_sent(info) && ((number == SIGSEGV && is_beyond_repair(info, registers)) ||
                            (number == SIGFPE && info->si_code == FPE_INTDIV) ||
                            (number == SIGILL && is_trap(info->si_addr)));
}

// A protected page within a module is most likely one of its constants.
static bool may_be_on_purpose(int number, const siginfo_t *info) {
  if (number == SIGSEGV)
    return info->si_code == SEGV_ACCERR && !dladdr(info->si_addr, &(Dl_info){0});
  return !is_sent(info) || number == SIGTRAP;
}

static bool keeps_repeating(const siginfo_t *info, const greg_t *registers) {
  static __thread uint64_t last_state, repeats;
  uint64_t state = (uintptr_t)info->si_addr;
  for (int index = 0; index <= REG_RIP; index++)
    state = lf_mix(state, registers[index]);
  repeats = state == last_state ? repeats + 1 : 0;
  last_state = state;
  return repeats >= MOST_REPEATS;
}

// The faults stay unblocked, or one in the handler would kill the process without a word.
__attribute__((noinline)) static void call_handler(int number, siginfo_t *info, void *context) {
  struct sigaction own = signals[number].own;
  if (own.sa_flags & SA_RESETHAND)
    signals[number].own.sa_handler = SIG_DFL;
  for (int other = 1; other < NSIG; other++)
    if (is_fault_signal(other))
      sigdelset(&own.sa_mask, other);
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &own.sa_mask, NULL, sizeof(uint64_t));
  own.sa_sigaction(number, info, context); // as for the kernel, a plain handler ignores the rest
  handling.process = 0;
}

static _Unwind_Reason_Code find_call(struct _Unwind_Context *frame, void *is_found) {
  *(bool *)is_found = _Unwind_GetRegionStart(frame) == (uintptr_t)call_handler;
  return *(bool *)is_found ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static bool is_in_handler(void) {
  bool is_found = false;
  if (handling.process && handling.process == getpid()) {
    handling.process = 0; // a smashed stack can fault the unwinder
    _Unwind_Backtrace(find_call, &is_found);
    handling.process = is_found ? getpid() : 0;
  }
  return is_found;
}

void lf_faults_note_exit(void) {
  if (!is_in_handler())
    return;
  handling.process = 0;
  if (__asan_handle_no_return)
    __asan_handle_no_return();
  __builtin_longjmp(handling.report_point, 1);
}

static bool is_handled(int number, siginfo_t *info, ucontext_t *context) {
  static bool watches_exit;
  const greg_t *registers = context->uc_mcontext.gregs;
  const sighandler_t handler = signals[number].own.sa_handler;
  if (number == SIGABRT || handler == SIG_DFL || handler == SIG_IGN) {
    lf_faults_note_exit();
    return number != SIGABRT && handler == SIG_IGN && is_sent(info);
  }
  lf_faults_note_exit(); // a fault in a handler
  const bool is_early = !has_read_input();
  if ((!is_early && is_plain_bug(number, info, registers)) ||
      (!is_sent(info) && keeps_repeating(info, registers)))
    return false;
  watches_exit = watches_exit || atexit(lf_faults_note_exit) == 0;
  handling = (struct handling){.process = getpid(),
                               .may_jump = is_early || may_be_on_purpose(number, info)};
  if (__builtin_setjmp(handling.report_point))
    return false;
  call_handler(number, info, context);
  return true;
}

static void on_fault(int number, siginfo_t *info, void *context) {
  if (is_handled(number, info, context))
    return;
  if (signals[number].report)
    signals[number].report(number, info, context);
  __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  (void)raise(number);
}

void lf_faults_report_to(int number, void (*report)(int, siginfo_t *, void *)) {
  const struct sigaction action = {.sa_sigaction = on_fault,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  signals[number].is_taken_over = true;
  signals[number].report = report;
  __sigaction(number, &action, NULL);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (!is_fault_signal(number))
    return __sigaction(number, action, old);
  struct sigaction earlier;
  if (!signals[number].is_taken_over && __sigaction(number, NULL, &earlier) == 0)
    lf_faults_report_to(number, earlier.sa_flags & SA_SIGINFO ? earlier.sa_sigaction : NULL);
  earlier = signals[number].own;
  if (action) {
    signals[number].own = *action;
    if (lf_faults_on_own_handler)
      lf_faults_on_own_handler();
  }
  if (old)
    *old = earlier;
  return 0;
}

static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
  return sigaction(number, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

sighandler_t signal(int number, sighandler_t handler) {
  return is_fault_signal(number) ? set_handler(number, handler, SA_RESTART)
                                 : ssignal(number, handler);
}

WEAK sighandler_t bsd_signal(int number, sighandler_t handler) { return signal(number, handler); }

// Under a strict -std, this is what `signal` calls.
WEAK sighandler_t __sysv_signal(int number, sighandler_t handler) {
  return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

WEAK sighandler_t sysv_signal(int number, sighandler_t handler) {
  return __sysv_signal(number, handler);
}

WEAK sighandler_t sigset(int number, sighandler_t handler) {
  if (is_fault_signal(number) && handler != SIG_HOLD)
    return set_handler(number, handler, 0);
  return ((sighandler_t(*)(int, sighandler_t))dlsym(RTLD_NEXT, "sigset"))(number, handler);
}

// A stack that suits the program's handler may be too small for a report, so the larger one stays.
int sigaltstack(const stack_t *stack, stack_t *old) {
  stack_t present;
  if (stack && !stack->ss_flags && syscall(SYS_sigaltstack, NULL, &present) == 0 &&
      stack->ss_size < present.ss_size)
    stack = NULL;
  return (int)syscall(SYS_sigaltstack, stack, old);
}

void _exit(int status) {
  lf_faults_note_exit();
  for (;;)
    syscall(SYS_exit_group, status);
}

WEAK void _Exit(int status) { _exit(status); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#define JUMP(name)                                                                                 \
  _Noreturn void __real_##name(jmp_buf point, int value);                                          \
  _Noreturn void __wrap_##name(jmp_buf point, int value) {                                         \
    if (!handling.may_jump)                                                                        \
      lf_faults_note_exit();                                                                       \
    __real_##name(point, value);                                                                   \
  }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)
