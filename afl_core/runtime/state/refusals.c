// Notes a path that the program was not allowed to write, so that the user can be told.
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "state.h"

static void note_failure(const char *path) {
  if (errno != EACCES || !lf_channel || path[0] != '/')
    return;
  char *noted = lf_channel->replies.refused_path;
  if (!noted[0])
    lf_raw_copy(noted, path, strnlen(path, LF_NAME_BYTES - 1));
}

// Each of these takes a path and at most two more integers or pointers.
#define WATCHED(name, is_failed_write)                                                             \
  long __real_##name##_(const char *, long, long) __asm__("__real_" #name);                        \
  long __wrap_##name(const char *path, long how, long more) {                                      \
    const long result = __real_##name##_(path, how, more);                                         \
    if (is_failed_write)                                                                           \
      note_failure(path);                                                                          \
    return result;                                                                                 \
  }

static bool is_writing_mode(long mode) { return strpbrk((const char *)mode, "wa+") != NULL; }

WATCHED(fopen, !result && is_writing_mode(how))
WATCHED(fopen64, !result && is_writing_mode(how))
WATCHED(open, (int)result < 0 && (how & O_ACCMODE) != O_RDONLY)
WATCHED(open64, (int)result < 0 && (how & O_ACCMODE) != O_RDONLY)
WATCHED(creat, (int)result < 0)
WATCHED(creat64, (int)result < 0)
WATCHED(mkdir, (int)result < 0)
WATCHED(mkdtemp, !result)
WATCHED(mkstemp, (int)result < 0)
WATCHED(mkstemp64, (int)result < 0)
WATCHED(mkstemps, (int)result < 0)
WATCHED(mkstemps64, (int)result < 0)
