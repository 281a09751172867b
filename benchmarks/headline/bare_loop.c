// Linked into a copy of the engine. It keeps every input that a campaign runs and, as the campaign
// ends, runs them all again in the same process of the program, with nothing else going on.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"

enum lf_executor_status __real_lf_executor_run(struct lf_executor *executor, uint32_t *next);
void __real_lf_executor_close(struct lf_executor *executor);

enum { SECONDS = 60 }; // of a campaign; five minutes of inputs would not fit in memory

static const struct lf_executor *fuzzed; // the first to run anything
static struct run {
  struct lf_bytes input;
  uint64_t fuel, time_limit_ns;
} *runs;
static size_t run_count;
static uint64_t first_run_ns, keeping_ns;

enum lf_executor_status __wrap_lf_executor_run(struct lf_executor *executor, uint32_t *next) {
  const struct lf_orders *orders = &executor->channel->orders;
  fuzzed = fuzzed ? fuzzed : executor;
  const uint64_t started_ns = lf_now_ns();
  first_run_ns = first_run_ns ? first_run_ns : started_ns;
  // A deadline would stop the campaign in the middle of a batch, and the bare loop too.
  if (started_ns - first_run_ns > SECONDS * UINT64_C(1000000000))
    ((struct lf_engine *)((char *)fuzzed - offsetof(struct lf_engine, fuzzed)))->exec_budget = 0;
  for (uint32_t index = 0; executor == fuzzed && *next == 0 && index < orders->count; index++) {
    const uint32_t length = orders->inputs[index].length;
    uint8_t *data = lf_duplicate(orders->bytes + orders->inputs[index].offset, length);
    LF_APPEND(runs, run_count, ((struct run){{data, length}, orders->fuel, orders->time_limit_ns}));
  }
  keeping_ns += lf_now_ns() - started_ns;
  return __real_lf_executor_run(executor, next);
}

// Returns the first run that is left for the next batch.
static size_t fill_batch(struct lf_executor *executor, size_t first) {
  struct lf_orders *orders = &executor->channel->orders;
  lf_executor_clear(executor);
  orders->fuel = runs[first].fuel;
  orders->time_limit_ns = runs[first].time_limit_ns;
  for (; first < run_count && runs[first].fuel == orders->fuel; first++) {
    uint8_t *room = lf_executor_room(executor, runs[first].input.length);
    if (!room)
      break;
    memcpy(room, runs[first].input.data, runs[first].input.length);
    lf_executor_add(executor, runs[first].input.length);
  }
  return first;
}

static void run_all_again(struct lf_executor *executor) {
  struct lf_orders *orders = &executor->channel->orders;
  orders->in_process = true;
  orders->hashes_paths = false;
  for (struct lf_maps *seen = orders->seen; seen < orders->seen + LF_ENDINGS; seen++) {
    memset(seen->edges, UINT8_MAX, executor->edge_count); // so that no news ends a batch
    memset(seen->probes, UINT8_MAX, executor->probe_count);
  }
  for (size_t first = 0; first < run_count;) {
    first = fill_batch(executor, first);
    for (uint32_t next = 0; next < orders->count;)
      if (__real_lf_executor_run(executor, &next) != LF_EXECUTOR_OK)
        abort();
  }
}

void __wrap_lf_executor_close(struct lf_executor *executor) {
  if (executor == fuzzed) {
    const uint64_t ended_ns = lf_now_ns();
    run_all_again(executor);
    printf("bare loop: %zu runs in %lu ns; the campaign ended at %lu, %lu ns late\n", run_count,
           lf_now_ns() - ended_ns, ended_ns, keeping_ns);
    (void)fflush(stdout);
  }
  __real_lf_executor_close(executor);
}
