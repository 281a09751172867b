// The warm server: a child of the server that has done the program's set-up, and forks the workers
// that start from there. They become the server's own children, so it alone watches runs.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"
#include "server.h"

enum { FIRST_SPARE_FD = 256, WAIT_MS = 10 };

struct child {
  pid_t pid;
  int socket;
};

static LF_KEPT int warm_socket = -1; // in the server; the process is lf_process_spared

// The program must get the descriptors that it usually would.
static int moved_away(int file) {
  const int moved = fcntl(file, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
  if (moved < 0 || close(file) != 0)
    lf_raw_fail("move a socket");
  return moved;
}

static struct child start_child(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
    lf_raw_fail("make a socket");
  const pid_t pid = lf_process_start_worker();
  close(ends[pid != 0]);
  return (struct child){pid, moved_away(ends[pid == 0])};
}

static void end_child(struct child child) {
  close(child.socket);
  lf_process_reap(child.pid);
}

static bool tell(int socket, const void *message, size_t size) {
  return lf_raw_call(SYS_sendto, socket, (long)message, (long)size, MSG_NOSIGNAL, 0, 0) > 0;
}

// False if the child has died or taken too long, or the engine is done.
static bool hear(struct child child, void *message, size_t size) {
  struct lf_run_clock clock = {0};
  const uint64_t started_ns = lf_now_ns(), wait_ns = WAIT_MS * UINT64_C(1000000);
  while (poll(&(struct pollfd){.fd = child.socket, .events = POLLIN}, 1, WAIT_MS) <= 0) {
    sigset_t pending;
    if ((sigpending(&pending) == 0 && sigismember(&pending, SIGHUP)) ||
        lf_run_clock_read(&clock, child.pid, started_ns, wait_ns) >
            lf_channel->orders.warm_up.time_limit_ns)
      return false;
  }
  return read(child.socket, message, size) == (ssize_t)size;
}

// Returns in each worker.
static void serve(int socket) {
  lf_run_worker = 0;
  for (char order = 0;;) {
    const ssize_t count = read(socket, &order, 1);
    if (count < 0 && errno == EINTR)
      continue;
    if (count != 1)
      lf_raw_exit(0);
    if (lf_libraries_load_wanted())
      lf_snapshot_take();
    // The C library keeps this thread's id, which is the owner's in the locks that the set-up
    // holds.
    const pid_t worker = (pid_t)lf_raw_call(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0, 0);
    if (worker == 0)
      break;
    tell(socket, &worker, sizeof worker);
  }
  close(socket);
  lf_process_become_worker();
}

// The child stays only if its set-up is ready.
static struct lf_set_up try_warming_up(uint64_t last_call) {
  struct lf_set_up set_up = {0};
  const struct child child = start_child();
  if (child.pid == 0) {
    set_up = lf_warm_up(last_call);
    if (!tell(child.socket, &set_up, sizeof set_up) || !set_up.is_ready)
      lf_raw_exit(0);
    serve(child.socket);
  } else if (hear(child, &set_up, sizeof set_up) && set_up.is_ready) {
    lf_process_spared = child.pid;
    warm_socket = child.socket;
  } else {
    end_child(child);
  }
  return set_up;
}

// In doubt it does not, and the engine's check must do.
static bool set_up_reads_input(void) {
  bool reads = false;
  const struct child child = start_child();
  if (child.pid == 0) {
    reads = lf_first_call_reads_differently();
    tell(child.socket, &reads, sizeof reads);
    lf_raw_exit(0);
  }
  hear(child, &reads, sizeof reads);
  end_child(child);
  return reads;
}

static void stop(void) {
  const pid_t pid = lf_process_spared;
  lf_process_spared = 0;
  lf_channel->replies.set_up_cost = 0;
  close(warm_socket);
  warm_socket = -1;
  if (pid)
    lf_process_reap(pid);
}

void lf_warm_server_start(void) {
  stop();
  struct lf_set_up set_up = try_warming_up(UINT64_MAX);
  if (!set_up.is_ready && set_up.last_safe_call)
    set_up = try_warming_up(set_up.last_safe_call);
  if (lf_run_worker)
    return;
  if (set_up.is_ready && leofuzz_harness_test && lf_channel->orders.warm_up.least_cost &&
      set_up_reads_input())
    stop();
  lf_channel->replies.set_up_cost = lf_process_spared ? set_up.cost : 0;
}

pid_t lf_warm_server_fork(void) {
  pid_t worker = 0;
  if (lf_process_spared && tell(warm_socket, "", 1) &&
      read(warm_socket, &worker, sizeof worker) == sizeof worker && worker > 0)
    return worker;
  stop();
  return lf_process_start_worker();
}
