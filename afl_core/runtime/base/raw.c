// The C library's memory functions, reached past the sanitizer's interceptors, which would refuse
// red zones and shadow memory.
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base.h"

// The heap is in use before libraries can be searched. It never copies between overlapping blocks.
static void *early_copy(void *to, const void *from, size_t size) {
  void *cursor = to;
  __asm__ volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(size) : : "memory");
  return to;
}

static void *early_fill(void *to, int byte, size_t size) {
  void *cursor = to;
  __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(size) : "a"(byte) : "memory");
  return to;
}

LF_KEPT void *(*lf_raw_copy)(void *, const void *, size_t) = early_copy;
LF_KEPT void *(*lf_raw_fill)(void *, int, size_t) = early_fill;
LF_KEPT int (*lf_raw_compare)(const void *, const void *, size_t);

void *__real_dlopen(const char *name, int flags);

void *lf_raw_function(const char *name) {
  void *libc = __real_dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
  if (!libc)
    lf_raw_fail("find the GNU C library");
  return dlsym(libc, name);
}

void lf_raw_init(void) {
  lf_raw_copy = (__typeof__(lf_raw_copy))lf_raw_function("memmove");
  lf_raw_fill = (__typeof__(lf_raw_fill))lf_raw_function("memset");
  lf_raw_compare = (__typeof__(lf_raw_compare))lf_raw_function("memcmp");
}

// The unwinder knows a signal's frame by the very bytes of its return.
__asm__(".pushsection leofuzz_text, \"ax\"\n"
        ".globl lf_raw_call, lf_raw_signal_return, lf_raw_calls_end\n"
        ".hidden lf_raw_call, lf_raw_signal_return, lf_raw_calls_end\n"
        "lf_raw_call: .cfi_startproc\n"
        "  mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx\n"
        "  mov %r8, %r10; mov %r9, %r8; mov 8(%rsp), %r9; syscall; ret\n"
        "  .cfi_endproc; nop\n"
        "lf_raw_signal_return: movq $15, %rax; syscall; ud2\n"
        "lf_raw_calls_end: .popsection");

void *lf_raw_map(void *at, size_t size, int protection, int flags) {
  flags |= MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  const long start = lf_raw_call(SYS_mmap, (long)at, (long)size, protection, flags, -1, 0);
  if (start < 0)
    errno = (int)-start;
  return start < 0 ? NULL : (void *)start;
}

void lf_raw_unmap(void *at, size_t size) {
  lf_raw_call(SYS_munmap, (long)at, (long)size, 0, 0, 0, 0);
}

bool lf_raw_protect(void *at, size_t size, int protection) {
  return lf_raw_call(SYS_mprotect, (long)at, (long)size, protection, 0, 0, 0) == 0;
}

void lf_raw_exit(int status) {
  for (;;)
    lf_raw_call(SYS_exit_group, status, 0, 0, 0, 0, 0);
}

void lf_raw_fail(const char *what) {
  dprintf(STDERR_FILENO, "LeoFuzz's runtime could not %s: %m\n", what);
  lf_raw_exit(1);
}
