// The system calls that a program's set-up may make once for all runs: they learn nothing of the
// input, and the snapshot can hold all that they leave.
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "server.h"

enum { FACCESSAT2 = 439 }; // newer than some headers

static LF_KEPT struct stat input;

static bool look_up(long folder, long path, struct stat *status) {
  return !lf_raw_call(SYS_newfstatat, folder, path ? path : (long)"", (long)status, AT_EMPTY_PATH,
                      0, 0);
}

void lf_calls_init(void) { look_up(LF_FD_SCRATCH, (long)lf_channel->orders.input_name, &input); }

// With no path, `file` itself.
static bool is_input(long file, long path) {
  struct stat status = {0};
  return look_up(file, path, &status) && status.st_dev == input.st_dev &&
         status.st_ino == input.st_ino;
}

// Even the input may be opened early, since each run opens it again.
static bool may_open(long folder, long path, long flags) {
  struct stat status = {0};
  if (!look_up(folder, path, &status))
    return !(flags & O_CREAT);
  if (!(flags & (O_ACCMODE | O_TRUNC)))
    return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISCHR(status.st_mode);
  const bool is_log = S_ISREG(status.st_mode) && flags & O_APPEND && !is_input(folder, path);
  return is_log || S_ISCHR(status.st_mode);
}

// Reserved addresses come before a change of protection, which is not undone.
static bool may_map(long protection, long flags, long file) {
  if (flags & MAP_ANONYMOUS)
    return protection != PROT_NONE && (flags & (MAP_TYPE | MAP_FIXED)) == MAP_PRIVATE;
  return !(protection & PROT_WRITE) && !(flags & MAP_FIXED) && !is_input(file, 0);
}

static bool may_use_file(long number, const long *arguments) {
  const int file = (int)arguments[0], request = (int)arguments[1];
  switch (number) {
  case SYS_close:
    return file > STDERR_FILENO && file < LF_FD_CHANNEL;
  case SYS_fcntl:
    return request == F_GETFD || request == F_GETFL || request == F_SETFD;
  case SYS_ioctl:
    return request == TCGETS || request == TIOCGWINSZ;
  default:
    return !is_input(file, 0);
  }
}

bool lf_call_is_early(const struct lf_call *call) {
  const long *arguments = call->arguments;
  // clang-format off
  switch (call->number) {
  case SYS_close: case SYS_fcntl: case SYS_ioctl: case SYS_read: case SYS_readv: case SYS_pread64:
  case SYS_write: case SYS_writev: case SYS_lseek: case SYS_fstat: case SYS_getdents64:
    return may_use_file(call->number, arguments);
  case SYS_stat: case SYS_lstat:
    return !is_input(AT_FDCWD, arguments[0]);
  case SYS_newfstatat: case SYS_statx:
    return !is_input(arguments[0], arguments[1]);
  case SYS_open:
    return may_open(AT_FDCWD, arguments[0], arguments[1]);
  case SYS_openat:
    return may_open(arguments[0], arguments[1], arguments[2]);
  case SYS_mmap:
    return call->is_private || may_map(arguments[2], arguments[3], arguments[4]);
  case SYS_rt_sigaction:
    return (int)arguments[0] != SIGSYS;
  case SYS_prlimit64:
    return !arguments[2];
  case SYS_futex:
    return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAKE;
  case SYS_access: case SYS_faccessat: case FACCESSAT2: case SYS_readlink: case SYS_readlinkat:
  case SYS_statfs: case SYS_fstatfs: case SYS_fadvise64: case SYS_getcwd: case SYS_umask:
  case SYS_munmap: case SYS_madvise: case SYS_rt_sigprocmask: case SYS_sigaltstack:
  case SYS_getpid: case SYS_getppid: case SYS_gettid: case SYS_getuid: case SYS_geteuid:
  case SYS_getgid: case SYS_getegid: case SYS_getgroups: case SYS_getpgrp: case SYS_uname:
  case SYS_sysinfo: case SYS_getrlimit: case SYS_getrusage: case SYS_getrandom: case SYS_times:
  case SYS_time: case SYS_gettimeofday: case SYS_clock_gettime: case SYS_clock_getres:
  case SYS_nanosleep: case SYS_clock_nanosleep: case SYS_sched_yield: case SYS_sched_getaffinity:
    return true;
  default:
    return call->is_private;
  }
  // clang-format on
}

long lf_call_make(const struct lf_call *call) {
  const long *given = call->arguments;
  const long result =
      lf_raw_call(call->number, given[0], given[1], given[2], given[3], given[4], given[5]);
  if (result < 0 || call->is_private)
    return result;
  if (call->number == SYS_mmap) // a library's as well, which no wrapper sees
    lf_mappings_add((void *)result, given[1], (int)given[2], (int)given[3]);
  if (call->number == SYS_munmap)
    lf_mappings_forget((void *)given[0], given[1]);
  return result;
}
