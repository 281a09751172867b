// Linked into a copy of the engine. It keeps every input that a campaign runs and, as the campaign
// ends, runs them all again in the same process of the program, with nothing else going on.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exec/executor.h"
#include "protocol.h"
#include "run/runner.h"

enum lf_exec_status __real_lf_server_run(struct lf_server *server, uint32_t *next);
void __real_lf_runner_close(struct lf_runner *runner);

enum { SECONDS = 60 }; // of a campaign; five minutes of inputs would not fit in memory

static struct lf_runner *campaign; // the first to run anything
static bool is_replaying;
static struct run {
  struct lf_bytes input;
  uint64_t fuel, time_limit_ns;
} *runs;
static size_t run_count;
static uint64_t first_run_ns, keeping_ns;

enum lf_exec_status __wrap_lf_server_run(struct lf_server *server, uint32_t *next) {
  const struct lf_orders *orders = &server->channel->orders;
  if (is_replaying)
    return __real_lf_server_run(server, next);
  if (!campaign)
    campaign = (struct lf_runner *)((char *)server - offsetof(struct lf_runner, fuzzed));
  const uint64_t started_ns = lf_now_ns();
  first_run_ns = first_run_ns ? first_run_ns : started_ns;
  // A deadline would stop the campaign in the middle of a batch, and the bare loop too.
  if (started_ns - first_run_ns > SECONDS * UINT64_C(1000000000))
    campaign->exec_budget = 0;
  for (uint32_t index = 0; server == &campaign->fuzzed && *next == 0 && index < orders->count;
       index++) {
    const uint32_t length = orders->inputs[index].length;
    uint8_t *data = lf_duplicate(orders->bytes + orders->inputs[index].offset, length);
    LF_APPEND(runs, run_count, ((struct run){{data, length}, orders->fuel, orders->time_limit_ns}));
  }
  keeping_ns += lf_now_ns() - started_ns;
  return __real_lf_server_run(server, next);
}

// Returns the first run that is left for the next batch.
static size_t fill_batch(struct lf_batch *batch, size_t first) {
  lf_batch_clear(batch);
  batch->fuel = runs[first].fuel;
  batch->time_limit_ns = runs[first].time_limit_ns;
  while (first < run_count && runs[first].fuel == batch->fuel &&
         lf_batch_add_copy(batch, runs[first].input))
    first++;
  return first;
}

static void run_all_again(struct lf_server *server) {
  struct lf_batch batch = {.server = server};
  for (struct lf_maps *seen = server->seen; seen < server->seen + LF_ENDINGS; seen++) {
    memset(seen->edges, UINT8_MAX, server->edge_count); // so that no news ends a batch
    memset(seen->probes, UINT8_MAX, server->probe_count);
  }
  is_replaying = true;
  for (size_t first = 0; first < run_count;) {
    first = fill_batch(&batch, first);
    while (batch.done < batch.count)
      if (lf_in_process_executor.run(&batch) != LF_EXEC_OK)
        abort();
  }
}

void __wrap_lf_runner_close(struct lf_runner *runner) {
  if (runner == campaign) {
    const uint64_t ended_ns = lf_now_ns();
    run_all_again(&runner->fuzzed);
    printf("bare loop: %zu runs in %lu ns; the campaign ended at %lu, %lu ns late\n", run_count,
           lf_now_ns() - ended_ns, ended_ns, keeping_ns);
    (void)fflush(stdout);
  }
  __real_lf_runner_close(runner);
}
