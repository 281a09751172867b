// The server and its worker: the program's side of protocol.h.
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fault_handlers.h"
#include "harness.h"
#include "novelty.h"
#include "server.h"

enum {
  WATCH_INTERVAL_NS = 10 * 1000 * 1000,
  LONGEST_INITIALISATION_S = 8, // twice this is within the engine's patience
  EXIT_FITS_SNAPSHOT = 77,
};

static void reply(void) {
  if (write(LF_FD_REPLY, "", 1) != 1)
    lf_raw_exit(0);
}

static uint64_t path_hash(void) {
  uint64_t hash = 0;
  for (uint32_t first = 0; first < leofuzz_edges_count; first += sizeof hash) {
    uint64_t counts = 0;
    __builtin_memcpy(&counts, leofuzz_edges + first, sizeof counts);
    for (uint64_t edge = first; counts; edge++, counts >>= 8)
      if ((uint8_t)counts)
        hash = lf_mix(hash, edge << 8 | lf_bucket((uint8_t)counts));
  }
  return hash;
}

// Whether the run passed the pursued step, and did something new for such a run.
static bool note_focus(struct lf_result *result) {
  const struct lf_focus *focus = &lf_channel->orders.focus;
  result->passed_focus = focus->probe < leofuzz_probes_count && leofuzz_probes[focus->probe];
  return result->passed_focus && lf_ending_of(result->outcome) != LF_ENDED_EARLY &&
         (lf_beats(&lf_channel->replies.watched, &focus->records) ||
          lf_has_news(leofuzz_edges, focus->seen, leofuzz_edges_count));
}

static void end_batch(void) {
  lf_files_clean(); // a flood of files must not be left while others need the room
  lf_channel->replies.busy = false;
  reply();
}

// Records the pending result, and ends the batch if that run was its last or brought news.
static void finish_run(void) {
  struct lf_replies *replies = &lf_channel->replies;
  const struct lf_maps *seen = &lf_channel->orders.seen[lf_ending_of(replies->pending.outcome)];
  replies->pending.path = lf_channel->orders.hashes_paths ? path_hash() : 0;
  const bool is_pursuit_seed = note_focus(&replies->pending);
  replies->results[replies->next++ % LF_BATCH_INPUTS] = replies->pending;
  if (replies->next >= lf_channel->orders.count || is_pursuit_seed ||
      lf_has_news(leofuzz_probes, seen->probes, leofuzz_probes_count) ||
      lf_has_news(leofuzz_edges, seen->edges, leofuzz_edges_count))
    end_batch();
}

static void await_batch(void) {
  char order;
  while (read(LF_FD_ORDER, &order, 1) != 1)
    if (errno != EINTR)
      lf_raw_exit(0);
  lf_channel->replies.busy = true;
}

_Noreturn static void work(uint32_t warm_up_number) {
  const struct lf_orders *orders = &lf_channel->orders;
  struct lf_replies *replies = &lf_channel->replies;
  for (bool used = false;; used = true) {
    if (!replies->busy)
      await_batch();
    if ((used && !orders->in_process) || orders->warm_up_number != warm_up_number)
      lf_raw_exit(0);
    if (orders->count == 0) {
      end_batch();
      continue;
    }
    const uint32_t index = replies->next % LF_BATCH_INPUTS;
    lf_raw_fill(leofuzz_edges, 0, leofuzz_edges_count);
    lf_raw_fill(leofuzz_probes, 0, leofuzz_probes_count);
    replies->pending = replies->of_child = (struct lf_result){.outcome = LF_NO_OUTCOME};
    replies->comparison_count = 0;
    lf_watched_start();
    const uint8_t *input = orders->bytes + orders->inputs[index].offset;
    if (!lf_files_prepare(leofuzz_harness_test ? NULL : input, orders->inputs[index].length))
      lf_raw_fail("write the input into the scratch folder");
    if (!used || replies->handles_faults)
      lf_faults_mark_input_unread();
    atomic_store(&replies->started_ns, lf_now_ns());
    lf_run(input, orders->inputs[index].length);
    while (atomic_exchange(&replies->started_ns, 0) == 0)
      pause(); // the server has timed the run out and is about to kill us
    finish_run();
  }
}

static bool has_ended(pid_t worker) {
  siginfo_t info = {0};
  return waitid(P_PID, worker, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// Waits for the worker's end. True if its run had to be stopped for taking too long.
static bool watch(pid_t worker, const sigset_t *signals) {
  const struct timespec interval = {.tv_nsec = WATCH_INTERVAL_NS};
  struct lf_replies *replies = &lf_channel->replies;
  for (struct lf_run_clock clock = {0};;) {
    if (sigtimedwait(signals, NULL, &interval) == SIGHUP) {
      lf_process_reap(worker);
      lf_raw_exit(0);
    }
    if (has_ended(worker))
      return false;
    uint64_t started_ns = atomic_load(&replies->started_ns);
    if (started_ns &&
        lf_run_clock_read(&clock, worker, started_ns, WATCH_INTERVAL_NS) >
            lf_channel->orders.time_limit_ns &&
        atomic_compare_exchange_strong(&replies->started_ns, &started_ns, 0))
      return true;
  }
}

static void record_worker_end(int status, bool out_of_time) {
  struct lf_replies *replies = &lf_channel->replies;
  if (!out_of_time && atomic_exchange(&replies->started_ns, 0) == 0) {
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
      lf_raw_exit(1); // the runtime failed between runs, and has said why
    return;
  }
  if (replies->of_child.outcome != LF_NO_OUTCOME) // it came first, and may have caused the rest
    replies->pending = replies->of_child;
  if (replies->pending.outcome == LF_NO_OUTCOME) {
    replies->pending.outcome = LF_EXITED;
    replies->pending.reset_failure =
        out_of_time ? LF_RESET_OK : LF_RESET_FAILED_PROCESS; // the runtime saw no end
    if (out_of_time)
      replies->pending.outcome = LF_OUT_OF_TIME;
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
      replies->pending.outcome = LF_OUT_OF_MEMORY;
    else if (WIFSIGNALED(status) && sigismember(&lf_crash_signals, WTERMSIG(status)))
      replies->pending = (struct lf_result){.outcome = LF_CRASHED, .signature = WTERMSIG(status)};
  }
  finish_run();
}

// A worker tries first, since the server must survive a crash, and could not take back a thread.
static bool initialisation_fits_snapshot(void) {
  const pid_t worker = lf_process_start_worker();
  if (worker == 0) {
    syscall(SYS_alarm, LONGEST_INITIALISATION_S);
    lf_raw_exit(lf_harness_try_initialising() ? EXIT_FITS_SNAPSHOT : 0);
  }
  waitid(P_PID, worker, &(siginfo_t){0}, WEXITED | WNOWAIT);
  const int status = lf_process_reap(worker);
  return WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FITS_SNAPSHOT;
}

static void save_state(void) {
  lf_process_state_save();
  lf_libraries_init();
  lf_snapshot_take();
}

// Its start is the one that the engine has last asked for.
static pid_t start_worker(bool *is_warm) {
  static LF_KEPT uint32_t warmed_up_number;
  const uint32_t wanted = lf_channel->orders.warm_up_number;
  if (wanted && wanted != warmed_up_number && lf_channel->replies.busy) {
    warmed_up_number = wanted;
    lf_warm_server_start();
  }
  const uint32_t number = wanted == warmed_up_number ? wanted : 0;
  const pid_t worker = lf_run_worker ? 0
                       : number      ? lf_warm_server_fork()
                                     : lf_process_start_worker();
  if (worker == 0)
    work(number);
  *is_warm = number && lf_process_spared;
  return worker;
}

int __wrap_main(int argc, char **argv) {
  lf_raw_init();
  lf_channel_attach();
  lf_channel->replies.is_harness = leofuzz_harness_test != NULL;
  if (leofuzz_harness_test)
    lf_custom_mutation_announce();
  lf_files_init();
  lf_crash_init();
  lf_malloc_init();
  lf_fake_stack_init();
  lf_arguments_init(argc, argv);
  lf_run_init();
  lf_hidden_state_init();
  lf_hidden_state_load_locale();
  save_state();

  lf_processes_init();
  if (leofuzz_harness_test && initialisation_fits_snapshot()) {
    lf_harness_initialise();
    save_state();
  }
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGHUP); // the engine is done, or dead
  sigprocmask(SIG_BLOCK, &signals, NULL);
  reply();
  for (;;) {
    bool is_warm = false;
    const pid_t worker = start_worker(&is_warm);
    const bool out_of_time = watch(worker, &signals);
    const bool hangs = out_of_time && lf_channel->orders.fuel == INT64_MAX;
    uint8_t *earlier_probes = hangs ? lf_hang_watch(worker) : NULL;
    const int status = lf_process_reap(worker);
    if (earlier_probes)
      lf_hang_mark(earlier_probes);
    record_worker_end(status, out_of_time);
    if (!is_warm && lf_libraries_load_wanted())
      lf_snapshot_take();
  }
}
