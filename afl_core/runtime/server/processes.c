// The server's children: starting them, and ending them with all that they have started.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "changes.h"
#include "server.h"

// Forks without the handlers, from glibc 2.34 on. The sanitizer's lock and unlock a million hash
// buckets, which was most of a fork's cost, and the server has no threads to guard against.
pid_t _Fork(void) __attribute__((weak));

LF_KEPT pid_t lf_process_spared;

void lf_processes_init(void) { syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1); }

void lf_process_become_worker(void) {
  setpgid(0, 0);
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  lf_run_worker = getpid();
}

pid_t lf_process_start_worker(void) {
  const pid_t worker = _Fork ? _Fork() : fork();
  if (worker < 0)
    lf_raw_fail("fork");
  if (worker == 0) {
    lf_process_become_worker();
    lf_process_state_restore_mask();
  }
  return worker;
}

// Or 0.
static pid_t first_orphan(void) {
  char text[32] = {0}, *rest = text;
  const int list = open("/proc/thread-self/children", O_RDONLY);
  if (list < 0)
    return 0;
  const pid_t first = read(list, text, sizeof text - 1) > 0 ? (pid_t)strtol(text, &rest, 10) : 0;
  close(list);
  return first == lf_process_spared ? (pid_t)strtol(rest, NULL, 10) : first;
}

// Processes that left the worker's group become the server's children when their parents die.
static void reap_orphans(void) {
  for (pid_t ended = 0; (ended = waitpid(-1, NULL, WNOHANG)) >= 0;) {
    if (ended == lf_process_spared)
      lf_process_spared = 0;
    if (ended > 0)
      continue;
    const pid_t orphan = first_orphan();
    if (orphan <= 0 || LF_CALL(SYS_kill, orphan, SIGKILL) != 0)
      return;
    waitpid(orphan, NULL, 0);
  }
}

int lf_process_reap(pid_t worker) {
  int status = 0;
  LF_CALL(SYS_kill, -worker, SIGKILL); // past the view, which may confine the program
  LF_CALL(SYS_kill, worker, SIGKILL);
  waitpid(worker, &status, 0);
  reap_orphans();
  return status;
}
