#include "server.h"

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
#include "protocol.h"

#define NS_PER_MS UINT64_C(1000000)
#define GRACE_NS (20000 * NS_PER_MS) // for a server to start, or to answer past its time limits
#define MOST_SET_UP_COST (UINT64_C(1) << 44) // hours; the program may have written any number

enum { EXIT_NOT_STARTED = 127, SPARE_FD = 300, MOST_FAILURES = 20 };

static enum lf_exec_status fail(struct lf_server *server, const char *what, int cause) {
  (void)snprintf(server->error, sizeof server->error, "%s%s%s", what, cause ? ": " : "",
                 cause ? strerror(cause) : "");
  return LF_EXEC_FAILED;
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
    _exit(EXIT_NOT_STARTED);
}

// Runs between fork and exec. `files` become the descriptors from LF_FD_CHANNEL on.
_Noreturn static void become_server(const struct lf_server *server, int files[3]) {
  const struct lf_program *program = server->program;
  const struct lf_settings *settings = server->settings;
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
  open_as(LF_FD_SCRATCH, program->scratch_folder, O_RDONLY | O_DIRECTORY);
  for (int file = STDERR_FILENO + 1; file < LF_FD_CHANNEL; file++)
    close(file);
  // The user may remove the working folder while a campaign runs.
  if (chdir(program->working_folder) == 0 || fchdir(LF_FD_SCRATCH) == 0)
    execve(program->path, program->argv, program->envp);
  perror(program->path);
  _exit(EXIT_NOT_STARTED);
}

// LF_EXEC_FAILED here means that the server died or went silent.
static enum lf_exec_status await_reply(const struct lf_server *server, uint64_t patience_ns) {
  const struct lf_settings *settings = server->settings;
  struct pollfd files[] = {{.fd = server->reply_fd, .events = POLLIN},
                           {.fd = settings->stop_fd, .events = POLLIN}};
  uint64_t now_ns = lf_now_ns();
  for (const uint64_t give_up_ns = now_ns + patience_ns; now_ns < give_up_ns;
       now_ns = lf_now_ns()) {
    if (now_ns >= server->deadline_ns)
      return LF_EXEC_PAST_DEADLINE;
    const uint64_t wait_ms = (lf_min(give_up_ns, server->deadline_ns) - now_ns) / NS_PER_MS + 1;
    if (poll(files, LF_COUNT(files), (int)lf_min(wait_ms, INT32_MAX)) <= 0)
      continue;
    if (files[1].revents)
      return LF_EXEC_STOPPED;
    char reply = 0;
    return read(server->reply_fd, &reply, 1) == 1 ? LF_EXEC_OK : LF_EXEC_FAILED;
  }
  return LF_EXEC_FAILED;
}

static void stop_server(struct lf_server *server) {
  if (server->pid <= 0)
    return;
  kill(server->pid, SIGHUP);
  kill(server->pid, SIGCONT);
  // The pipe reports its end once the server and its worker are gone.
  struct pollfd end = {.fd = server->reply_fd};
  poll(&end, 1, 2000);
  kill(server->pid, SIGKILL);
  while (waitpid(server->pid, NULL, 0) < 0 && errno == EINTR)
    continue;
  close(server->order_fd);
  close(server->order_reader_fd);
  close(server->reply_fd);
  server->pid = 0;
}

static enum lf_exec_status start_server(struct lf_server *server) {
  int orders[2], replies[2];
  if (pipe2(orders, O_CLOEXEC) != 0 || pipe2(replies, O_CLOEXEC) != 0)
    return fail(server, "cannot make a pipe", errno);
  server->channel->replies.busy = false;
  server->channel->replies.started_ns = 0;
  server->pid = fork();
  if (server->pid < 0)
    return fail(server, "cannot start a process", errno);
  if (server->pid == 0)
    become_server(server, (int[]){server->channel_fd, orders[0], replies[1]});
  close(replies[1]);
  server->order_reader_fd = orders[0];
  server->order_fd = orders[1];
  server->reply_fd = replies[0];
  const enum lf_exec_status status = await_reply(server, GRACE_NS);
  if (status == LF_EXEC_PAST_DEADLINE)
    stop_server(server);
  return status == LF_EXEC_FAILED ? fail(server, "the program did not start", 0) : status;
}

enum lf_exec_status lf_server_open(struct lf_server *server) {
  const struct lf_settings *settings = server->settings;
  const int file = memfd_create("leofuzz", MFD_CLOEXEC);
  struct lf_channel *channel = MAP_FAILED;
  if (file >= 0 && ftruncate(file, sizeof *channel) == 0)
    channel = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (channel == MAP_FAILED)
    return fail(server, "cannot make shared memory", errno);
  server->channel_fd = file;
  server->channel = channel;
  server->maps = &channel->replies.maps;
  server->watched = &channel->replies.watched;
  server->of_set_up = &channel->replies.of_set_up;
  server->seen = channel->orders.seen;
  server->focus = &channel->orders.focus;
  channel->orders.memory_limit_bytes = settings->memory_limit_bytes;
  channel->orders.focus.probe = LF_NO_PROBE;
  channel->orders.input_is_stdin = settings->input_is_stdin;
  (void)snprintf(channel->orders.input_name, LF_NAME_BYTES, "%s", settings->input_name);
  const enum lf_exec_status status = start_server(server);
  if (channel->replies.edge_count >= LF_MAP_BYTES || channel->replies.probe_count >= LF_MAP_BYTES)
    return fail(server, "the program has more than 16 million edges", 0);
  server->edge_count = channel->replies.edge_count;
  server->probe_count = channel->replies.probe_count;
  server->is_harness = channel->replies.is_harness;
  server->has_mutator = channel->replies.has_mutator;
  server->has_crossover = channel->replies.has_crossover;
  return status;
}

void lf_server_close(struct lf_server *server) {
  if (!server->channel)
    return;
  stop_server(server);
  munmap(server->channel, sizeof *server->channel);
  close(server->channel_fd);
  server->channel = NULL;
}

enum lf_exec_status lf_server_run(struct lf_server *server, uint32_t *next) {
  const struct lf_orders *orders = &server->channel->orders;
  struct lf_replies *replies = &server->channel->replies;
  if (lf_now_ns() >= server->deadline_ns)
    return LF_EXEC_PAST_DEADLINE;
  enum lf_exec_status status = server->pid ? LF_EXEC_OK : start_server(server);
  if (status != LF_EXEC_OK)
    return status;
  replies->next = *next;
  status = LF_EXEC_FAILED;
  const uint64_t warm_up_ns = orders->warm_up_number ? 2 * orders->warm_up.time_limit_ns : 0;
  if (write(server->order_fd, "", 1) == 1)
    status = await_reply(server,
                         GRACE_NS + warm_up_ns + (orders->count - *next) * orders->time_limit_ns);
  if (status == LF_EXEC_PAST_DEADLINE)
    stop_server(server); // or it would go on, and its reply be taken for the next batch's
  if (status == LF_EXEC_PAST_DEADLINE || status == LF_EXEC_STOPPED)
    return status;
  if (status == LF_EXEC_OK) {
    server->failures = 0;
    *next = lf_clamp(replies->next, *next + 1, orders->count);
    return status;
  }
  // The run in flight took the server with it. It counts as a time-out.
  stop_server(server);
  if (++server->failures == MOST_FAILURES)
    return fail(server, "the program's server process keeps dying", 0);
  *next = lf_clamp((uint64_t)replies->next + 1, *next + 1, orders->count);
  replies->results[*next - 1] = (struct lf_result){.outcome = LF_OUT_OF_TIME};
  return start_server(server);
}

// A set-up gets about as long as a fresh run does, so one that outlasts a run's limit works too.
// But the input may be one that hangs, and then there must be time left to see that.
void lf_server_order_warm_up(struct lf_server *server, const uint8_t *input, uint32_t length,
                             uint64_t least_cost) {
  struct lf_warm_up_order *order = &server->channel->orders.warm_up;
  order->least_cost = least_cost;
  const uint64_t run_ns = (uint64_t)server->settings->time_limit_ms * NS_PER_MS;
  const uint64_t left_ns = server->deadline_ns - lf_min(server->deadline_ns, lf_now_ns());
  order->time_limit_ns =
      lf_min(UINT64_C(2000) * NS_PER_MS + 5 * run_ns, lf_max(left_ns / 4, run_ns));
  order->length = lf_min(length, LF_WARM_UP_BYTES);
  memcpy(order->input, input, order->length);
  server->channel->replies.set_up_cost = 0;
  server->warm_up_number++;
}

void lf_server_copy_warm_up(struct lf_server *server, const struct lf_server *model) {
  const struct lf_warm_up_order *order = &model->channel->orders.warm_up;
  if (server->warm_up_number != model->warm_up_number) {
    lf_server_order_warm_up(server, order->input, order->length, 0);
    server->channel->orders.warm_up.time_limit_ns = order->time_limit_ns;
  }
  server->warm_up_number = model->warm_up_number;
}

uint64_t lf_server_warm_up_limit_ns(const struct lf_server *server) {
  return server->channel->orders.warm_up.time_limit_ns;
}

uint64_t lf_server_set_up_cost(const struct lf_server *server) {
  return lf_min(server->channel->replies.set_up_cost, MOST_SET_UP_COST);
}

bool lf_server_set_arguments(struct lf_server *server, const char *words, uint32_t length) {
  struct lf_arguments_order *order = &server->channel->orders.arguments;
  if (length > sizeof order->words)
    return false;
  order->is_set = true;
  order->length = length;
  memcpy(order->words, words, length);
  return true;
}

const struct lf_comparison *lf_server_comparisons(const struct lf_server *server, uint32_t *count) {
  *count = lf_min(server->channel->replies.comparison_count, LF_LOG_ENTRIES);
  return server->channel->replies.comparisons;
}

void lf_server_refused_path(const struct lf_server *server, char *path, size_t size) {
  const struct lf_channel *channel = server->channel;
  (void)snprintf(path, size, "%.*s", LF_NAME_BYTES, channel ? channel->replies.refused_path : "");
}
