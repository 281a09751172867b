// Runs a program within limits, and ends every process that came of it.
//
//   supervisor CALLER PID_FD FILE_BYTES LANDLOCK TCP [WRITABLE...] -- PATH ARGV...
//
// Supervision ends on SIGHUP, which also comes when the process CALLER dies. With a PID_FD of -1 it
// ends with the program too. Otherwise the program's process id is written there, and stays valid
// until SIGHUP. The supervisor then exits as the program did.
//
// FILE_BYTES limits a file's size, unless it is 0. LANDLOCK is the version to enforce, or 0.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "landlock.h"

enum { CALLER = 1, PID_FD, FILE_BYTES, LANDLOCK, TCP, WRITABLE };
enum { FAILED = 127 };

static long number(const char *text) { return strtol(text, NULL, 10); }

_Noreturn static void fail(const char *what) {
  perror(what);
  _exit(FAILED);
}

static void die_with(pid_t parent, int signal_number) {
  prctl(PR_SET_PDEATHSIG, signal_number);
  if (getppid() != parent)
    _exit(FAILED);
}

_Noreturn static void become_program(char *const *settings, char *const *command) {
  const rlim_t file_bytes = number(settings[FILE_BYTES]);
  const int version = (int)number(settings[LANDLOCK]);
  if (file_bytes) {
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_bytes, file_bytes}); // a lower limit stays
  }
  if (version && !lf_landlock_enter(version, number(settings[TCP]), settings + WRITABLE))
    fail("leofuzz: Landlock failed (LEOFUZZ_LANDLOCK=0 turns it off)");
  execv(command[0], command + 1);
  fail(command[0]);
}

static bool has_ended(pid_t program) {
  siginfo_t info = {0};
  return waitid(P_PID, program, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// A child's id is not used again before it is waited for, as a process's or as a group's.
static void end(pid_t child) {
  kill(-child, SIGKILL);
  kill(child, SIGKILL);
}

// False if there are none, or no way to list them.
static bool end_children(void) {
  char text[4096];
  const int list = open("/proc/thread-self/children", O_RDONLY);
  if (list < 0)
    return false;
  const ssize_t length = read(list, text, sizeof text - 1);
  close(list);
  if (length <= 0)
    return false;
  text[length] = 0;
  // Each id has a space after it, unless the read cut it short.
  for (char *next = text, *space; (space = strchr(next, ' ')); next = space + 1)
    end((pid_t)number(next));
  return true;
}

_Noreturn static void exit_like(int status) {
  if (WIFSIGNALED(status)) {
    sigset_t same;
    sigemptyset(&same);
    sigaddset(&same, WTERMSIG(status));
    (void)signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &same, NULL);
    (void)raise(WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

static void watch(pid_t program, int pid_fd, const sigset_t *signals) {
  if (pid_fd >= 0 && (write(pid_fd, &program, sizeof program) < 0 || close(pid_fd) != 0))
    return;
  for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
    close(file); // so that their other ends see the program go
  while (sigwaitinfo(signals, NULL) != SIGHUP && (pid_fd >= 0 || !has_ended(program)))
    continue;
}

int main(int argc, char **argv) {
  int dashes = WRITABLE;
  while (dashes < argc && strcmp(argv[dashes], "--") != 0)
    dashes++;
  errno = EINVAL;
  if (dashes + 2 >= argc)
    fail("supervisor, which is for LeoFuzz to run");
  argv[dashes] = NULL;

  sigset_t signals, previous;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGPIPE);
  (void)signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, &previous);
  die_with((pid_t)number(argv[CALLER]), SIGHUP);
  prctl(PR_SET_CHILD_SUBREAPER, 1); // orphans come here, whatever session they have moved to
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

  const int pid_fd = (int)number(argv[PID_FD]);
  const pid_t supervisor = getpid(), program = fork();
  if (program < 0)
    fail("fork");
  if (program == 0) {
    die_with(supervisor, SIGKILL);
    setsid(); // before the caller sees PID_FD close, so that it can signal the group
    if (pid_fd >= 0)
      close(pid_fd);
    sigprocmask(SIG_SETMASK, &previous, NULL);
    become_program(argv, argv + dashes + 1);
  }
  watch(program, pid_fd, &signals);

  int status = 0;
  end(program);
  waitpid(program, &status, 0);
  while (end_children())
    for (int options = 0; waitpid(-1, NULL, options) > 0;)
      options = WNOHANG;
  exit_like(status);
}
