// Runs a program up to the first system call that must be made in each run, and goes on from there.
//
// While the set-up runs, the kernel turns each system call into a signal ("syscall user dispatch",
// from Linux 5.11). So no way to the input is missed, whichever library takes it. The handler makes
// the early calls itself. At any other it saves the stack, and each run returns from that handler.
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "server.h"

enum {
  SET_SYSCALL_USER_DISPATCH = 59, // of prctl
  HAS_RESTORER = 0x04000000,      // SA_RESTORER
  SYSCALL_BYTES = 2,
  WORKER_STACK_BYTES = 16 << 10, // for the frames that start a run, above the program's
};

struct code {
  uintptr_t start, end;
};

// As the kernel has it.
struct action {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};

int __real_main(int argc, char **argv, char **envp);

static LF_KEPT struct code linker, sanitizer; // the snapshot has the data of neither
static LF_KEPT struct lf_pause outcome;
static LF_KEPT uint64_t last_call;
static LF_KEPT void *paused_point[5], *resumed_point[5];
static LF_KEPT uint8_t *stack_high;

static bool is_in(struct code code, uintptr_t address) {
  return address >= code.start && address < code.end;
}

static int note_code(struct dl_phdr_info *module, size_t size, void *unused) {
  (void)size, (void)unused;
  struct code *code = module->dlpi_addr == getauxval(AT_BASE)     ? &linker
                      : strstr(module->dlpi_name, "libclang_rt.") ? &sanitizer
                                                                  : NULL;
  const ElfW(Phdr) *segment = module->dlpi_phdr, *end = segment + module->dlpi_phnum;
  for (; code && segment < end; segment++)
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
      *code = (struct code){module->dlpi_addr + segment->p_vaddr,
                            module->dlpi_addr + segment->p_vaddr + segment->p_memsz};
  return 0;
}

static _Unwind_Reason_Code find_linker(struct _Unwind_Context *frame, void *is_found) {
  *(bool *)is_found = is_in(linker, _Unwind_GetIP(frame));
  return *(bool *)is_found ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static bool is_loading_library(void) {
  bool is_found = false;
  _Unwind_Backtrace(find_linker, &is_found);
  return is_found;
}

static bool divert_calls(bool is_on) {
  const long start = (long)lf_raw_call, size = lf_raw_calls_end - (const char *)start;
  return !lf_raw_call(SYS_prctl, SET_SYSCALL_USER_DISPATCH, is_on, is_on * start, is_on * size, 0,
                      0);
}

__attribute__((noinline)) _Noreturn static void leave_paused(void) {
  outcome.can_resume = !is_loading_library() && lf_stack_save(stack_high);
  __builtin_longjmp(paused_point, 1);
}

// Returns at the start of each run.
static void pause_before_call(greg_t *registers) {
  const int error = errno;
  divert_calls(false);
  if (__builtin_setjmp(resumed_point) == 0)
    leave_paused();
  errno = error;
  registers[REG_RIP] -= SYSCALL_BYTES;
}

// The handler's return would undo a change to these. A blocked SIGSYS would end the process.
static void keep_signal_state(ucontext_t *context) {
  uint64_t blocked = 0;
  lf_raw_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&blocked, sizeof blocked, 0, 0);
  context->uc_sigmask.__val[0] = blocked & ~(UINT64_C(1) << (SIGSYS - 1));
  lf_raw_call(SYS_sigaltstack, 0, (long)&context->uc_stack, 0, 0, 0, 0);
}

static void on_call(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const struct lf_call call = {registers[REG_RAX],
                               {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                                registers[REG_R10], registers[REG_R8], registers[REG_R9]},
                               .is_private = is_in(linker, registers[REG_RIP]) ||
                                             is_in(sanitizer, registers[REG_RIP])};
  if (call.number == SYS_rt_sigreturn) {
    registers[REG_RIP] = (greg_t)lf_raw_signal_return;
    return;
  }
  if (lf_files_have_changes()) { // since the call before, which is where to pause next time
    outcome.last_safe_call = outcome.calls;
    divert_calls(false);
    __builtin_longjmp(paused_point, 1);
  }
  if (++outcome.calls >= last_call || !lf_call_is_early(&call)) {
    pause_before_call(registers);
    return;
  }
  registers[REG_RAX] = lf_call_make(&call);
  if (call.number == SYS_rt_sigprocmask || call.number == SYS_sigaltstack)
    keep_signal_state(context);
}

__attribute__((noinline)) _Noreturn static void run_program(void) {
  volatile uint8_t *room = __builtin_alloca(WORKER_STACK_BYTES);
  room[0] = 0;
  stack_high = (uint8_t *)room;
  lf_stack_clear();
  errno = 0;
  if (!divert_calls(true))
    lf_raw_exit(0);
  leofuzz_constructors(lf_run_argc, lf_run_argv, environ);
  exit(__real_main(lf_run_argc, lf_run_argv, environ));
}

struct lf_pause lf_program_run_to_pause(uint64_t at_latest) {
  static LF_KEPT struct action earlier;
  const struct action action = {on_call, SA_SIGINFO | SA_NODEFER | HAS_RESTORER,
                                lf_raw_signal_return, 0};
  last_call = at_latest;
  dl_iterate_phdr(note_code, NULL);
  lf_calls_init();
  lf_raw_call(SYS_rt_sigaction, SIGSYS, (long)&action, (long)&earlier, sizeof action.mask, 0, 0);
  if (__builtin_setjmp(paused_point) == 0)
    run_program();
  lf_raw_call(SYS_rt_sigaction, SIGSYS, (long)&earlier, 0, sizeof action.mask, 0, 0);
  return outcome;
}

void lf_program_resume(void) {
  lf_stack_restore();
  __builtin_longjmp(resumed_point, 1);
}
