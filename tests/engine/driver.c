// Drives the real engine, so that it can be built with the sanitizers.
//
//   driver FUZZ COMPARE SCRATCH MODE INPUT... -- ARGV...
//
// MODE `in-process` or `fork` prints each input's outcome, signature, cost and path. `campaign`
// fuzzes from the inputs, and prints how many seeds, crashes and pursuits came of it.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "engine.h"

enum { FIRST_INPUT = 5, CAMPAIGN_EXECS = 40000 };

static void show_run(struct lf_engine *engine, char *input) {
  const struct lf_job job = {.parent = -1, .allowance = LF_FULL_ALLOWANCE, .only_look = true};
  const struct lf_result result =
      lf_runner_run(engine, &job, (struct lf_bytes){(uint8_t *)input, strlen(input)});
  const struct lf_coverage *coverage = &engine->coverage;
  printf("%" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", result.outcome, result.signature,
         result.cost, lf_hash_bytes(0, coverage->run->edges, coverage->edge_count));
}

static void campaign(struct lf_engine *engine) {
  unsigned crashes = 0, pursuits = 0;
  lf_engine_add_token(engine, (const uint8_t *)"token", 5, true);
  lf_engine_add_token(engine, (const uint8_t *)"\x12\x34", 2, false);
  lf_engine_check_executor(engine);
  for (uint32_t turn = 0; !engine->stats.stopped; turn++) {
    const uint32_t id = turn % engine->stats.seed_count;
    lf_engine_choose_favoured(engine);
    lf_engine_trim(engine, id);
    lf_engine_try_edits(engine, lf_engine_find_edits(engine, id, 256, (uint32_t[]){1, 2}, 2));
    lf_engine_start_sweep(engine, id);
    if (lf_engine_path_runs(engine, id) > 0 && turn % 8 == 7)
      lf_engine_sweep(engine, 1500);
    lf_engine_havoc(engine, id, 300);
    const struct lf_seed *seed = lf_engine_seed(engine, id);
    const uint32_t probe = turn % engine->coverage.probe_count;
    lf_engine_offer_lead(engine, probe, seed->data, seed->length, id);
    pursuits += lf_engine_pursue(engine, probe, 200 * seed->cost);
    if (turn % 5 == 4)
      lf_engine_drop_pursuit(engine, probe);
    for (const struct lf_event *event; (event = lf_engine_take_event(engine));)
      crashes += event->kind == LF_EVENT_CRASH;
  }
  printf("%" PRIu32 " %u %u %" PRIu64 "\n", engine->stats.seed_count, crashes, pursuits,
         engine->stats.execs);
}

int main(int argc, char **argv) {
  int end = FIRST_INPUT;
  while (end < argc && strcmp(argv[end], "--") != 0)
    end++;
  const struct lf_program fuzzed = {argv[1], argv + end + 1, environ, argv[3], "/dev/stderr"};
  struct lf_program comparing = fuzzed;
  comparing.path = argv[2];
  const struct lf_settings settings = {
      .fuzzed = fuzzed,
      .comparing = comparing,
      .input_name = "input",
      .input_is_stdin = end + 2 == argc,
      .executor = strcmp(argv[4], "fork") == 0 ? LF_EXECUTOR_FORK : LF_EXECUTOR_IN_PROCESS,
      .memory_limit_bytes = 1 << 30,
      .time_limit_ms = 20000,
      .counts_paths = true,
      .longest_input_bytes = 300,
      .stop_fd = -1,
  };
  struct lf_engine *engine = lf_engine_new(&settings);
  lf_engine_set_budget(engine, CAMPAIGN_EXECS, UINT64_MAX);
  const bool is_campaign = strcmp(argv[4], "campaign") == 0;
  for (int index = FIRST_INPUT; index < end && !lf_engine_error(engine); index++)
    if (is_campaign)
      lf_engine_import(engine, (const uint8_t *)argv[index], strlen(argv[index]), LF_DOOR_SEED, -1);
    else
      show_run(engine, argv[index]);
  if (is_campaign && engine->stats.seed_count > 0)
    campaign(engine);
  const bool failed = lf_engine_error(engine) != NULL;
  lf_engine_free(engine);
  return failed;
}
