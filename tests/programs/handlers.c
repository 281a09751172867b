// Sets the handler that HANDLER names, and commits the fault that standard input names.
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void set_in_library(int number);

static sigjmp_buf point;
static char in[32], *guarded, *volatile nowhere;
static volatile int zero;

static int is(const char *word) { return strcmp(in, word) == 0; }
static int has(const char *word) { return strcmp(getenv("HANDLER"), word) == 0; }

static void jump(int number) { siglongjmp(point, 1); }

static void handle(int number, siginfo_t *info, void *context) {
  if (number == SIGSEGV && info->si_addr == guarded && is("fine_repaired"))
    return (void)mprotect(guarded, 4096, PROT_READ | PROT_WRITE);
  if (has("jumps") || is("fine_guard_page"))
    jump(number);
  if (has("exits"))
    exit(70);
  if (has("aborts"))
    abort();
  if (has("raises"))
    signal(number, SIG_DFL), raise(number);
  if (!has("returns"))
    _exit(70);
}

static void quit(int number) { _exit(70); }

static void set_handler(int number) {
  const struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  if (has("signal"))
    signal(number, quit);
  else if (has("sysv"))
    sysv_signal(number, quit);
  else if (has("ignores"))
    signal(number, SIG_IGN);
  else if (has("library"))
    set_in_library(number);
  else
    sigaction(number, &action, NULL);
}

static void probe(void) {
  signal(SIGSEGV, jump);
  signal(SIGILL, jump);
  if (!sigsetjmp(point, 1))
    zero = *nowhere;
  if (!sigsetjmp(point, 1))
    __asm__ volatile("ud2");
}

static int recurse(int depth) {
  volatile char pad[200] = {0};
  return depth < 0 ? 0 : recurse(depth + 1) + pad[zero]; // recursion
}

int main(void) {
  static char small_stack[4096];
  probe();
  if (!has("signal")) // too small for the sanitizer's report
    sigaltstack(&(stack_t){.ss_sp = small_stack, .ss_size = sizeof small_stack}, NULL);
  for (const int *number = (int[]){SIGSEGV, SIGFPE, SIGABRT, SIGILL, 0}; *number; number++)
    set_handler(*number);
  guarded = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fread(in, 1, sizeof in - 1, stdin);
  if (sigsetjmp(point, 1))
    return 0;
  if (is("null"))
    *nowhere = 1; // null
  if (is("wild"))
    nowhere[0x300000000000] = 1; // wild
  if (is("constant"))
    *(nowhere = "constant") = 1; // constant
  if (is("division"))
    zero = 7 / zero; // division
  if (is("abort"))
    abort(); // abort
  if (is("trap"))
    __builtin_trap(); // trap
  if (is("recursion"))
    zero = recurse(0);
  if (is("fine_repaired") || is("fine_guard_page"))
    *guarded = 1;
  return 0;
}
