// C library functions that would leave a pointer into the heap where the snapshot does not reach:
// in the thread's control block, the dynamic linker or the sanitizer.
#include <execinfo.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "state.h"

static LF_KEPT FILE *(*open_stream)(char **, size_t *);
static LF_KEPT FILE *(*open_wide_stream)(wchar_t **, size_t *);

void lf_hidden_state_init(void) {
  open_stream = (__typeof__(open_stream))lf_raw_function("open_memstream");
  open_wide_stream = (__typeof__(open_wide_stream))lf_raw_function("open_wmemstream");
  void *frame = NULL;
  backtrace(&frame, 1); // its first call loads the unwinder
}

// The C library keeps what it has loaded, so a run that asks for the user's locale opens no files.
void lf_hidden_state_load_locale(void) {
  // NOLINTNEXTLINE(bugprone-unused-return-value): freeing it would unload it
  (void)newlocale(LC_ALL_MASK, "", (locale_t)0);
}

// The sanitizer's interceptors would enter the stream in a table.
LF_REPLACEABLE FILE *open_memstream(char **buffer, size_t *size) {
  if (!open_stream) // called by a library's constructor
    lf_hidden_state_init();
  return open_stream(buffer, size);
}

LF_REPLACEABLE FILE *open_wmemstream(wchar_t **buffer, size_t *size) {
  if (!open_wide_stream)
    lf_hidden_state_init();
  return open_wide_stream(buffer, size);
}

// glibc allocates the text for an unknown number, and frees it on the next call.
LF_REPLACEABLE char *strerror(int number) {
  static __thread char text[64];
  return strerror_r(number, text, sizeof text);
}

LF_REPLACEABLE char *strsignal(int number) {
  static __thread char text[64];
  const char *known = sigdescr_np(number);
  if (known)
    return (char *)known;
  (void)snprintf(text, sizeof text, "Unknown signal %d", number);
  return text;
}
