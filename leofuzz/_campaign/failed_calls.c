// Preloaded into a program that cannot be fuzzed, to print each call that fails: its error number,
// its name and its subject. failed_calls.py reads that.
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/uio.h>

long syscall(long number, ...);
extern char **environ;

static void tell(const char *name, const char *subject, int error) {
  const int kept = errno;
  char number[] = {(char)('0' + error / 100 % 10), (char)('0' + error / 10 % 10),
                   (char)('0' + error % 10), ' ', 0};
  const char *texts[] = {"\x1eleofuzz-failed ", number, name, " ", subject ? subject : "", "\x1e"};
  struct iovec parts[sizeof texts / sizeof *texts];
  for (size_t index = 0; index < sizeof texts / sizeof *texts; index++)
    for (parts[index] = (struct iovec){(char *)texts[index], 0};
         texts[index][parts[index].iov_len];)
      parts[index].iov_len++;
  syscall(SYS_writev, 2, parts, sizeof parts / sizeof *parts);
  errno = kept;
}

// Each of these takes at most six integers or pointers.
#define WATCHED(name, subject, has_failed)                                                         \
  long watch_##name(long, long, long, long, long, long) __asm__(#name);                            \
  long watch_##name(long a, long b, long c, long d, long e, long f) {                              \
    __typeof__(watch_##name) *real = dlsym(RTLD_NEXT, #name);                                      \
    const long result = real(a, b, c, d, e, f);                                                    \
    if (has_failed)                                                                                \
      tell(#name, (const char *)(subject), errno);                                                 \
    return result;                                                                                 \
  }
#define NEGATIVE ((int)result < 0)
#define WATCHED_BOTH(name, subject, has_failed)                                                    \
  WATCHED(name, subject, has_failed) WATCHED(name##64, subject, has_failed)

WATCHED_BOTH(fopen, a, !result)
WATCHED_BOTH(freopen, a, !result)
WATCHED_BOTH(open, a, NEGATIVE)
WATCHED_BOTH(openat, b, NEGATIVE)
WATCHED_BOTH(creat, a, NEGATIVE)
WATCHED_BOTH(stat, a, NEGATIVE)
WATCHED_BOTH(lstat, a, NEGATIVE)
WATCHED_BOTH(mkstemp, a, NEGATIVE)
WATCHED(access, a, NEGATIVE)
WATCHED(opendir, a, !result)
WATCHED(chdir, a, NEGATIVE)
WATCHED(chroot, a, NEGATIVE)
WATCHED(mkdir, a, NEGATIVE && errno != EEXIST)
WATCHED(mkdtemp, a, !result)
WATCHED(rename, a, NEGATIVE)
WATCHED(shm_open, a, NEGATIVE)
WATCHED(execv, a, NEGATIVE)
WATCHED(execvp, a, NEGATIVE)
WATCHED(execve, a, NEGATIVE)
WATCHED(socket, 0, NEGATIVE)
WATCHED(bind, 0, NEGATIVE)
WATCHED(connect, 0, NEGATIVE && errno != EINPROGRESS)
WATCHED(setuid, 0, NEGATIVE)
WATCHED(unshare, 0, NEGATIVE)
WATCHED(mlockall, 0, NEGATIVE)
WATCHED(ptrace, 0, result == -1 && errno == EPERM)

// Without dlsym, since this may be called before that works.
char *getenv(const char *name) {
  for (char **entry = environ; entry && *entry; entry++) {
    size_t length = 0;
    while (name[length] && name[length] == (*entry)[length])
      length++;
    if (!name[length] && (*entry)[length] == '=')
      return *entry + length + 1;
  }
  tell("getenv", name, 0);
  return NULL;
}
