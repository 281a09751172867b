// Prints a crash's stack without touching the heap, which may be corrupt. A sanitizer's handler
// allocates. plain_runs.py reads the one line:
//
//   leofuzz-crash SIGNAL FAULT_ADDRESS ADDRESS...   in hex, less the executable's load address
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <unwind.h>

enum { MOST_FRAMES = 256 };

static unsigned long load_address;

static void print(const char *format, unsigned long number) {
  char text[32];
  if (write(STDERR_FILENO, text, snprintf(text, sizeof text, format, number)) < 0)
    _exit(1);
}

static _Unwind_Reason_Code print_frame(struct _Unwind_Context *context, void *count) {
  int is_interrupted = 0; // or else its address is that after a call
  const unsigned long address = _Unwind_GetIPInfo(context, &is_interrupted);
  print(" %lx", address - load_address - !is_interrupted);
  return ++*(int *)count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  (void)context;
  int count = 0;
  print("\nleofuzz-crash %lx", number);
  // A fault for which the kernel has no address has 0 for it.
  print(" %lx", info->si_code == SI_KERNEL ? -1UL : (unsigned long)info->si_addr);
  _Unwind_Backtrace(print_frame, &count);
  _exit(1);
}

static int note_executable(struct dl_phdr_info *first, size_t size, void *unused) {
  (void)size, (void)unused;
  load_address = first->dlpi_addr;
  return 1;
}

__attribute__((constructor)) static void handle_crashes(void) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
  const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
  dl_iterate_phdr(note_executable, NULL);
  for (size_t index = 0; index < sizeof signals / sizeof *signals; index++)
    sigaction(signals[index], &action, NULL);
}
