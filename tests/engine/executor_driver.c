// Runs one batch through an executor, with no more of the engine than exec/.
//
//   executor_driver FUZZ SCRATCH EXECUTOR FUEL TIME_LIMIT_MS SEEN INPUT... -- ARGV...
//
// With a SEEN of 1, all coverage counts as seen before. Each input gets a line: the call of `run`
// that ran it, its outcome, signature and cost, and what the maps held after that call.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "basics.h"
#include "exec/executor.h"

enum { FUZZ = 1, SCRATCH, EXECUTOR, FUEL, TIME_LIMIT_MS, SEEN, FIRST_INPUT };

static uint64_t number(const char *text) { return strtoull(text, NULL, 10); }

static void show(const struct lf_batch *batch, uint32_t index, unsigned call) {
  const struct lf_server *server = batch->server;
  const struct lf_result result = lf_batch_result(batch, index);
  uint64_t edges = 0;
  unsigned probes = 0;
  for (uint32_t edge = 0; edge < server->edge_count; edge++)
    edges = lf_mix(edges, server->maps->edges[edge]);
  for (uint32_t probe = 0; probe < server->probe_count; probe++)
    probes += server->maps->probes[probe] != 0;
  printf("%u %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %u\n", call, result.outcome,
         result.signature, result.cost, edges, probes);
}

static bool run_all(const struct lf_executor *executor, struct lf_batch *batch) {
  for (uint32_t index = 0, call = 0; index < batch->count; call++) {
    if (executor->run(batch) != LF_EXEC_OK)
      return false;
    for (; index < batch->done; index++)
      show(batch, index, call);
  }
  return true;
}

static void see_everything(struct lf_server *server) {
  for (struct lf_maps *seen = server->seen; seen < server->seen + LF_ENDINGS; seen++) {
    memset(seen->edges, UINT8_MAX, server->edge_count);
    memset(seen->probes, UINT8_MAX, server->probe_count);
  }
}

int main(int argc, char **argv) {
  int end = FIRST_INPUT;
  while (end < argc && strcmp(argv[end], "--") != 0)
    end++;
  const struct lf_program program = {argv[FUZZ],    argv + end + 1, environ,
                                     argv[SCRATCH], argv[SCRATCH],  "/dev/stderr"};
  const struct lf_settings settings = {.input_name = "input",
                                       .input_is_stdin = end + 2 == argc,
                                       .memory_limit_bytes = 1 << 30,
                                       .stop_fd = -1};
  struct lf_server server = {.settings = &settings, .program = &program, .deadline_ns = UINT64_MAX};
  struct lf_batch batch = {.server = &server,
                           .fuel = number(argv[FUEL]),
                           .time_limit_ns = number(argv[TIME_LIMIT_MS]) * 1000000};
  bool is_well = lf_server_open(&server) == LF_EXEC_OK;
  if (is_well && number(argv[SEEN]))
    see_everything(&server);
  for (int index = FIRST_INPUT; is_well && index < end; index++)
    is_well =
        lf_batch_add_copy(&batch, (struct lf_bytes){(uint8_t *)argv[index], strlen(argv[index])});
  const bool forks = strcmp(argv[EXECUTOR], "fork") == 0;
  is_well = is_well && run_all(forks ? &lf_fork_executor : &lf_in_process_executor, &batch);
  (void)fputs(server.error, stderr);
  lf_server_close(&server);
  return !is_well;
}
