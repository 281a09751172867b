#include "executor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "basics.h"

#define NS_PER_MS UINT64_C(1000000)
#define GRACE_NS (20000 * NS_PER_MS) // for a server to start, or to answer past its time limits

enum { EXEC_FAILED = 127, SPARE_FD = 300, MOST_FAILURES = 20 };

static enum lf_executor_status fail(struct lf_executor *executor, const char *what, int cause) {
  (void)snprintf(executor->error, sizeof executor->error, "%s%s%s", what, cause ? ": " : "",
                 cause ? strerror(cause) : "");
  return LF_EXECUTOR_FAILED;
}

static void reset_signals(void) {
  for (int number = 1; number < NSIG; number++)
    (void)signal(number, number == SIGXFSZ ? SIG_IGN : SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

static void open_as(int number, const char *path, int flags) {
  const int file = open(path, flags, 0644);
  if (file < 0 || dup2(file, number) < 0)
    _exit(EXEC_FAILED);
}

// Runs between fork and exec. `files` become the descriptors from LF_FD_CHANNEL on.
_Noreturn static void become_server(const struct lf_executor *executor, int files[3]) {
  const struct lf_program *program = executor->program;
  const struct lf_settings *settings = executor->settings;
  const rlim_t file_bytes = lf_max(settings->memory_limit_bytes, settings->longest_input_bytes);
  setsid(); // Ctrl-C is for the campaign, which then ends the server
  reset_signals();
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  personality(ADDR_NO_RANDOMIZE); // for repeatable runs; where it is refused, the rest still works
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_bytes, file_bytes});
  for (int index = 0; index < 3; index++)
    files[index] = fcntl(files[index], F_DUPFD_CLOEXEC, SPARE_FD);
  for (int index = 0; index < 3; index++)
    dup2(files[index], LF_FD_CHANNEL + index);
  open_as(STDIN_FILENO, "/dev/null", O_RDONLY);
  open_as(STDOUT_FILENO, "/dev/null", O_WRONLY);
  open_as(STDERR_FILENO, program->log_path, O_WRONLY | O_CREAT | O_TRUNC);
  for (int file = STDERR_FILENO + 1; file < LF_FD_CHANNEL; file++)
    close(file);
  if (chdir(program->scratch_folder) == 0)
    execve(program->path, program->argv, program->envp);
  perror(program->path);
  _exit(EXEC_FAILED);
}

// LF_EXECUTOR_FAILED here means that the server died or went silent.
static enum lf_executor_status await_reply(const struct lf_executor *executor,
                                           uint64_t patience_ns) {
  const struct lf_settings *settings = executor->settings;
  struct pollfd files[] = {{.fd = executor->reply_fd, .events = POLLIN},
                           {.fd = settings->stop_fd, .events = POLLIN}};
  uint64_t now_ns = lf_now_ns();
  for (const uint64_t give_up_ns = now_ns + patience_ns; now_ns < give_up_ns;
       now_ns = lf_now_ns()) {
    if (now_ns >= *executor->deadline_ns)
      return LF_EXECUTOR_PAST_DEADLINE;
    const uint64_t wait_ms = (lf_min(give_up_ns, *executor->deadline_ns) - now_ns) / NS_PER_MS + 1;
    if (poll(files, LF_COUNT(files), (int)lf_min(wait_ms, INT32_MAX)) <= 0)
      continue;
    if (files[1].revents)
      return LF_EXECUTOR_STOPPED;
    char reply = 0;
    return read(executor->reply_fd, &reply, 1) == 1 ? LF_EXECUTOR_OK : LF_EXECUTOR_FAILED;
  }
  return LF_EXECUTOR_FAILED;
}

static void stop_server(struct lf_executor *executor) {
  if (executor->server <= 0)
    return;
  kill(executor->server, SIGHUP);
  kill(executor->server, SIGCONT);
  // The pipe reports its end once the server and its worker are gone.
  struct pollfd end = {.fd = executor->reply_fd};
  poll(&end, 1, 2000);
  kill(executor->server, SIGKILL);
  while (waitpid(executor->server, NULL, 0) < 0 && errno == EINTR)
    continue;
  close(executor->order_fd);
  close(executor->order_reader_fd);
  close(executor->reply_fd);
  executor->server = 0;
}

static enum lf_executor_status start_server(struct lf_executor *executor) {
  int orders[2], replies[2];
  if (pipe2(orders, O_CLOEXEC) != 0 || pipe2(replies, O_CLOEXEC) != 0)
    return fail(executor, "cannot make a pipe", errno);
  executor->channel->replies.busy = false;
  executor->channel->replies.started_ns = 0;
  executor->server = fork();
  if (executor->server < 0)
    return fail(executor, "cannot start a process", errno);
  if (executor->server == 0)
    become_server(executor, (int[]){executor->channel_fd, orders[0], replies[1]});
  close(replies[1]);
  executor->order_reader_fd = orders[0];
  executor->order_fd = orders[1];
  executor->reply_fd = replies[0];
  const enum lf_executor_status status = await_reply(executor, GRACE_NS);
  if (status == LF_EXECUTOR_PAST_DEADLINE)
    stop_server(executor);
  return status == LF_EXECUTOR_FAILED ? fail(executor, "the program did not start", 0) : status;
}

enum lf_executor_status lf_executor_open(struct lf_executor *executor,
                                         const struct lf_settings *settings,
                                         const struct lf_program *program,
                                         const uint64_t *deadline_ns) {
  *executor =
      (struct lf_executor){.settings = settings, .program = program, .deadline_ns = deadline_ns};
  const int file = memfd_create("leofuzz", MFD_CLOEXEC);
  struct lf_channel *channel = MAP_FAILED;
  if (file >= 0 && ftruncate(file, sizeof *channel) == 0)
    channel = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (channel == MAP_FAILED)
    return fail(executor, "cannot make shared memory", errno);
  executor->channel_fd = file;
  executor->channel = channel;
  channel->orders.memory_limit_bytes = settings->memory_limit_bytes;
  channel->orders.focus.probe = LF_NO_PROBE;
  channel->orders.input_is_stdin = settings->input_is_stdin;
  (void)snprintf(channel->orders.input_name, LF_NAME_BYTES, "%s", settings->input_name);
  const enum lf_executor_status status = start_server(executor);
  if (channel->replies.edge_count >= LF_MAP_BYTES || channel->replies.probe_count >= LF_MAP_BYTES)
    return fail(executor, "the program has more than 16 million edges", 0);
  executor->edge_count = channel->replies.edge_count;
  executor->probe_count = channel->replies.probe_count;
  executor->has_mutator = channel->replies.has_mutator;
  executor->has_crossover = channel->replies.has_crossover;
  return status;
}

void lf_executor_close(struct lf_executor *executor) {
  if (!executor->channel)
    return;
  stop_server(executor);
  munmap(executor->channel, sizeof *executor->channel);
  close(executor->channel_fd);
  executor->channel = NULL;
}

void lf_executor_clear(struct lf_executor *executor) { executor->channel->orders.count = 0; }

static uint32_t used_bytes(const struct lf_orders *orders) {
  const uint32_t count = orders->count;
  return count ? orders->inputs[count - 1].offset + orders->inputs[count - 1].length : 0;
}

uint8_t *lf_executor_room(struct lf_executor *executor, uint32_t most_bytes) {
  struct lf_orders *orders = &executor->channel->orders;
  if (orders->count == LF_BATCH_INPUTS || most_bytes > LF_BATCH_BYTES - used_bytes(orders))
    return NULL;
  return orders->bytes + used_bytes(orders);
}

void lf_executor_add(struct lf_executor *executor, uint32_t length) {
  struct lf_orders *orders = &executor->channel->orders;
  orders->inputs[orders->count].offset = used_bytes(orders);
  orders->inputs[orders->count++].length = length;
}

enum lf_executor_status lf_executor_run(struct lf_executor *executor, uint32_t *next) {
  const struct lf_orders *orders = &executor->channel->orders;
  struct lf_replies *replies = &executor->channel->replies;
  if (lf_now_ns() >= *executor->deadline_ns)
    return LF_EXECUTOR_PAST_DEADLINE;
  enum lf_executor_status status = executor->server ? LF_EXECUTOR_OK : start_server(executor);
  if (status != LF_EXECUTOR_OK)
    return status;
  replies->next = *next;
  status = LF_EXECUTOR_FAILED;
  if (write(executor->order_fd, "", 1) == 1)
    status = await_reply(executor, GRACE_NS + (orders->count - *next) * orders->time_limit_ns);
  if (status == LF_EXECUTOR_PAST_DEADLINE)
    stop_server(executor); // or it would go on, and its reply be taken for the next batch's
  if (status == LF_EXECUTOR_PAST_DEADLINE || status == LF_EXECUTOR_STOPPED)
    return status;
  if (status == LF_EXECUTOR_OK) {
    executor->failures = 0;
    *next = lf_clamp(replies->next, *next + 1, orders->count);
    return status;
  }
  // The run in flight took the server with it. It counts as a time-out.
  stop_server(executor);
  if (++executor->failures == MOST_FAILURES)
    return fail(executor, "the program's server process keeps dying", 0);
  *next = lf_clamp((uint64_t)replies->next + 1, *next + 1, orders->count);
  replies->results[*next - 1] = (struct lf_result){.outcome = LF_OUT_OF_TIME};
  return start_server(executor);
}
