// A condition asks here before it reads through a pointer. Nothing here has any effect.
#include <errno.h>
#include <sys/syscall.h>

#include "basics.h"

enum { PAGE_BYTES = 4096, LEAST_RED_ZONE_BYTES = 16, NEAR_BYTES = 512 };

#define MEMORY_END (UINT64_C(1) << 47)

#if LF_SANITIZER
int __asan_address_is_poisoned(uintptr_t address);
void *__asan_region_is_poisoned(uintptr_t start, size_t size); // also if it has no shadow

static bool is_poisoned(uintptr_t start, size_t size) {
  return __asan_region_is_poisoned(start, size);
}

// Then its page is in use, which saves a system call. A red zone after it would prove nothing: the
// runtime leaves one at the end of a large block whose pages it has taken away.
static bool follows_red_zone(uintptr_t address) {
  const uintptr_t most = lf_min(address % PAGE_BYTES, NEAR_BYTES);
  for (uintptr_t back = 1; back <= most; back += LEAST_RED_ZONE_BYTES)
    if (__asan_address_is_poisoned(address - back))
      return true;
  return false;
}
#else
static bool is_poisoned(uintptr_t start, size_t size) { return (void)start, (void)size, false; }
static bool follows_red_zone(uintptr_t address) { return (void)address, false; }
#endif

// The kernel reads the new mask before it finds that there is no such way to change one. The call
// is made here, so that errno stays as it is.
static bool kernel_can_read(uintptr_t page) {
  register long mask_bytes __asm__("r10") = sizeof(uint64_t);
  long result = SYS_rt_sigprocmask;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(-1L), "S"(page), "d"(0L), "r"(mask_bytes)
                   : "rcx", "r11", "memory");
  return result == -EINVAL;
}

bool leofuzz_condition_can_read(const void *pointer, size_t size) {
  const uintptr_t start = (uintptr_t)pointer;
  if (start < PAGE_BYTES || start >= MEMORY_END || size > MEMORY_END - start)
    return false;
  // Page by page, so that a wild size costs no more than the memory that is there.
  for (uintptr_t at = start, next = 0; at < start + size; at = next) {
    next = lf_round_up(at + 1, PAGE_BYTES);
    if (is_poisoned(at, lf_min(next, start + size) - at) ||
        !(follows_red_zone(at) || kernel_can_read(next - PAGE_BYTES)))
      return false;
  }
  return true;
}

// Up to its end, or its first `most` bytes.
bool leofuzz_condition_can_read_string(const char *text, size_t most) {
  for (size_t length = 0;; length++) {
    const uintptr_t at = (uintptr_t)text + length;
    if (length == 0 || at % PAGE_BYTES == 0 ? !leofuzz_condition_can_read(text + length, 1)
                                            : is_poisoned(at, 1))
      return false;
    if (!text[length] || length + 1 >= most)
      return true;
  }
}
