// Functions that copy or fill, whose accesses AddressSanitizer on Linux does not check. These do
// their work through its checked memcpy and memset. All are weak: a program may bring its own.
#if LF_SANITIZER

#include <stddef.h>

#include "basics.h"

#pragma clang section text = "leofuzz_text" // see runtime/base/base.h

#define CHECKED __attribute__((weak))
#define HELPER __attribute__((always_inline)) static inline // so a report names what was called

void *__asan_memcpy(void *to, const void *from, size_t size);
void *__asan_memmove(void *to, const void *from, size_t size);
void *__asan_memset(void *to, int byte, size_t size);
void *memchr(const void *bytes, int byte, size_t size);
size_t strlen(const char *text);
size_t strnlen(const char *text, size_t most);
size_t wcslen(const wchar_t *text);
size_t wcsnlen(const wchar_t *text, size_t most);

HELPER size_t bytes_of(size_t count, size_t width) {
  return count > SIZE_MAX / width ? SIZE_MAX : count * width;
}

// Copies `count` characters, and adds `zeros` more. Returns the first of those.
HELPER void *put(void *to, const void *from, size_t count, size_t zeros, size_t width) {
  char *end = (char *)__asan_memcpy(to, from, bytes_of(count, width)) + count * width;
  return __asan_memset(end, 0, bytes_of(zeros, width));
}

// NOLINTBEGIN(bugprone-macro-parentheses): these define functions
#define STRING_FUNCTIONS(type, str, stp)                                                           \
  CHECKED size_t str##lcpy(type *to, const type *from, size_t room) {                              \
    const size_t length = str##len(from);                                                          \
    if (room)                                                                                      \
      put(to, from, lf_min(length, room - 1), 1, sizeof *to);                                      \
    return length;                                                                                 \
  }                                                                                                \
  CHECKED size_t str##lcat(type *to, const type *from, size_t room) {                              \
    const size_t used = str##nlen(to, room), length = str##len(from);                              \
    if (used < room)                                                                               \
      put(to + used, from, lf_min(length, room - used - 1), 1, sizeof *to);                        \
    return used + length;                                                                          \
  }                                                                                                \
  CHECKED type *stp##cpy(type *to, const type *from) {                                             \
    return put(to, from, str##len(from), 1, sizeof *to);                                           \
  }                                                                                                \
  CHECKED type *stp##ncpy(type *to, const type *from, size_t room) {                               \
    const size_t length = str##nlen(from, room);                                                   \
    return put(to, from, length, room - length, sizeof *to);                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

STRING_FUNCTIONS(char, str, stp)
STRING_FUNCTIONS(wchar_t, wcs, wcp)

CHECKED wchar_t *wcscpy(wchar_t *to, const wchar_t *from) {
  put(to, from, wcslen(from), 1, sizeof *to);
  return to;
}

CHECKED wchar_t *wcsncpy(wchar_t *to, const wchar_t *from, size_t room) {
  const size_t length = wcsnlen(from, room);
  put(to, from, length, room - length, sizeof *to);
  return to;
}

CHECKED void *mempcpy(void *to, const void *from, size_t size) { return put(to, from, size, 0, 1); }

CHECKED void *memccpy(void *to, const void *from, int last, size_t size) {
  const char *found = memchr(from, last, size);
  void *end = put(to, from, found ? (size_t)(found + 1 - (const char *)from) : size, 0, 1);
  return found ? end : NULL;
}

CHECKED void explicit_bzero(void *to, size_t size) { __asan_memset(to, 0, size); }

CHECKED wchar_t *wmemcpy(wchar_t *to, const wchar_t *from, size_t count) {
  return __asan_memcpy(to, from, bytes_of(count, sizeof *to));
}

CHECKED wchar_t *wmempcpy(wchar_t *to, const wchar_t *from, size_t count) {
  return put(to, from, count, 0, sizeof *to);
}

CHECKED wchar_t *wmemmove(wchar_t *to, const wchar_t *from, size_t count) {
  return __asan_memmove(to, from, bytes_of(count, sizeof *to));
}

CHECKED wchar_t *wmemset(wchar_t *to, wchar_t character, size_t count) {
  __asan_memset(to, 0, bytes_of(count, sizeof *to));
  for (size_t index = 0; index < count; index++)
    to[index] = character;
  return to;
}

#endif
