// Fuzzes through api.h alone, so that the engine can be built with the sanitizers.
//
//   campaign_driver FUZZ SCRATCH COMPARE INPUT... -- ARGV...
//
// An INPUT is text, or hexadecimal digits after 0x. Prints how many seeds, crashes and pursuits
// came of it, and in how many executions.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api.h"

enum { FUZZ = 1, SCRATCH, COMPARE, FIRST_INPUT };
enum { CAMPAIGN_EXECS = 40000 };

static void campaign(struct lf_engine *engine) {
  const struct lf_stats *stats = lf_engine_stats(engine);
  unsigned crashes = 0, pursuits = 0;
  lf_engine_add_token(engine, (const uint8_t *)"token", 5, true);
  lf_engine_add_token(engine, (const uint8_t *)"\x12\x34", 2, false);
  lf_engine_add_words(engine, (const uint8_t *)"say ask ", 8);
  lf_engine_set_target_words(engine, (const uint8_t *)"ask ", 4);
  lf_engine_add_sample(engine, (const uint8_t *)"f(2)", 4);
  lf_engine_check_executor(engine);
  for (uint32_t turn = 0; !stats->stopped; turn++) {
    const uint32_t id = turn % stats->seed_count;
    lf_engine_choose_favoured(engine);
    lf_engine_trim(engine, id);
    lf_engine_try_edits(engine, lf_engine_find_edits(engine, id, 256, (uint32_t[]){1, 2}, 2));
    lf_engine_start_deterministic(engine, id);
    if (lf_engine_path_runs(engine, id) > 0 && turn % 8 == 7)
      lf_engine_deterministic(engine, 1500);
    lf_engine_havoc(engine, id, 300);
    if (lf_engine_is_accepted_text(engine, id) || turn % 2)
      lf_engine_mutate_text(engine, id, 30);
    const struct lf_seed *seed = lf_engine_seed(engine, id);
    const uint32_t probe = turn % stats->probe_count;
    lf_engine_offer_pursuit_seed(engine, probe, seed->data, seed->length, id);
    pursuits += lf_engine_pursue(engine, probe, 200 * seed->cost);
    if (turn % 5 == 4)
      lf_engine_drop_pursuit(engine, probe);
    for (const struct lf_event *event; (event = lf_engine_take_event(engine));)
      crashes += event->kind == LF_EVENT_CRASH;
  }
  printf("%" PRIu32 " %u %u %" PRIu64 "\n", stats->seed_count, crashes, pursuits, stats->execs);
}

// In place. Returns the length.
static uint32_t decode(char *word) {
  if (strncmp(word, "0x", 2) != 0)
    return strlen(word);
  uint32_t length = 0;
  for (const char *at = word + 2; *at; at += 2)
    word[length++] = (char)strtol((char[]){at[0], at[1], 0}, NULL, 16);
  return length;
}

int main(int argc, char **argv) {
  int end = FIRST_INPUT;
  while (end < argc && strcmp(argv[end], "--") != 0)
    end++;
  const struct lf_program fuzzed = {argv[FUZZ],    argv + end + 1, environ,
                                    argv[SCRATCH], argv[SCRATCH],  "/dev/stderr"};
  struct lf_program comparing = fuzzed;
  comparing.path = argv[COMPARE];
  const struct lf_settings settings = {
      .fuzzed = fuzzed,
      .comparing = comparing,
      .input_name = "input",
      .input_is_stdin = end + 2 == argc,
      .executor = LF_EXECUTOR_IN_PROCESS,
      .memory_limit_bytes = 1 << 30,
      .time_limit_ms = 20000,
      .counts_paths = true,
      .longest_input_bytes = 800,
      .text_parts = UINT32_MAX,
      .binary_parts = UINT32_MAX,
      .pursuit = {true, true, true, true, true},
      .stop_fd = -1,
  };
  struct lf_engine *engine = lf_engine_new(&settings);
  lf_engine_set_budget(engine, CAMPAIGN_EXECS, UINT64_MAX);
  for (int index = FIRST_INPUT; index < end; index++)
    lf_engine_import(engine, (const uint8_t *)argv[index], decode(argv[index]), LF_IMPORT_SEED, -1);
  if (lf_engine_stats(engine)->seed_count > 0)
    campaign(engine);
  const bool failed = lf_engine_error(engine) != NULL;
  lf_engine_free(engine);
  return failed;
}
