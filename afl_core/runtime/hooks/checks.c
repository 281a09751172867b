// Takes over where instrumented code calls the sanitizer to report or to copy memory, so that the
// commonest crashes end the run and not the process.
#include "../base/shadow.h"
#include "hooks.h"

#if LF_SANITIZER

// A range longer than this is checked only after it has been paid for.
enum { FREE_CHECK_BYTES = 4 << 20, PAGE_FAULTS_FROM_BYTES = 2 << 20 };

// Of UBSan's vptr check, whose branches depend on it. Defined here, it is reset after each run.
uintptr_t __ubsan_vptr_type_cache[128];

// The shadow says what kind of object it is. That of a partly addressable granule does not.
_Noreturn static void crash_at(const void *address, const int8_t *shadow) {
  lf_crash_add_detail((uint8_t)(*shadow < 0 ? shadow[0] : shadow[1]));
  lf_heap_crash_at(address);
}

#define REPORT(access)                                                                             \
  _Noreturn void __wrap___asan_report_load##access(void *at) { crash_at(at, lf_shadow_of(at)); }   \
  _Noreturn void __wrap___asan_report_store##access(void *at) { crash_at(at, lf_shadow_of(at)); }

REPORT(1)
REPORT(2)
REPORT(4)
REPORT(8)
REPORT(16)
REPORT(_n)

typedef uint64_t __attribute__((aligned(1), may_alias)) shadow_word;

static void check(const uint8_t *start, size_t size) {
  const uint8_t *last = start + size - 1;
  const int8_t *shadow = lf_shadow_of(start), *end = lf_shadow_of(last);
  if (last < start)
    lf_crash();
  while (end - shadow >= (ptrdiff_t)sizeof(shadow_word) && !*(const shadow_word *)shadow)
    shadow += sizeof(shadow_word);
  for (; shadow < end; shadow++)
    if (*shadow)
      crash_at(start, shadow);
  if (*end && (int8_t)((uintptr_t)last % LF_GRANULE_BYTES) >= *end)
    crash_at(start, end);
}

static inline void check_and_charge(const void *to, const void *from, bool reads, size_t size) {
  if (size == 0)
    return;
  if (size > PTRDIFF_MAX)
    lf_crash();
  if (reads)
    check(from, lf_min(size, FREE_CHECK_BYTES));
  check(to, lf_min(size, FREE_CHECK_BYTES));
  lf_run_charge(10 + (size < PAGE_FAULTS_FROM_BYTES ? size / 16 : size));
  if (size <= FREE_CHECK_BYTES)
    return;
  if (reads)
    check(from, size);
  check(to, size);
}

void *__wrap___asan_memset(void *to, int byte, size_t size) {
  check_and_charge(to, NULL, false, size);
  return lf_raw_fill(to, byte, size);
}

void *__wrap___asan_memmove(void *to, const void *from, size_t size) {
  check_and_charge(to, from, true, size);
  return lf_raw_copy(to, from, size);
}

void *__wrap___asan_memcpy(void *to, const void *from, size_t size) {
  const uintptr_t gap = (uintptr_t)to - (uintptr_t)from;
  if (gap != 0 && (gap < size || -gap < size))
    lf_crash(); // the ranges overlap
  return __wrap___asan_memmove(to, from, size);
}

#endif
