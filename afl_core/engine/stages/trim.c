#include "trim.h"

#include <stdlib.h>
#include <string.h>

// An input is cut into at most FINEST_PARTS, so trimming takes at most about twice as many runs.
enum { COARSEST_PARTS = 2, FINEST_PARTS = 32, SHORTEST_CUT = 4 };

bool lf_trim(struct lf_bytes *input, lf_trim_test will_do, void *context) {
  const uint32_t full_length = input->length;
  if (full_length <= SHORTEST_CUT)
    return false;
  uint8_t *shorter = lf_zeroed(full_length);
  uint32_t cut = 1U << (31 - __builtin_clz(full_length / COARSEST_PARTS));
  for (; cut >= SHORTEST_CUT && cut >= input->length / FINEST_PARTS; cut /= 2) {
    // From the end, where a cut moves nothing else. The first block stays.
    for (uint32_t end = input->length; end > cut; end -= cut) {
      memcpy(shorter, input->data, end - cut);
      memcpy(shorter + end - cut, input->data + end, input->length - end);
      if (!will_do(context, (struct lf_bytes){shorter, input->length - cut}))
        continue;
      input->length -= cut;
      memcpy(input->data, shorter, input->length);
    }
  }
  free(shorter);
  return input->length != full_length;
}

struct seed_trim {
  struct lf_engine *engine;
  struct lf_entry *entry;
  struct lf_run_config config;
  uint64_t path;
};

static bool keeps_path(void *context, struct lf_bytes shorter) {
  const struct seed_trim *trim = context;
  struct lf_state *state = &trim->engine->state;
  const struct lf_result result = lf_runner_run(&trim->engine->runner, &trim->config, shorter);
  if (result.outcome != LF_EXITED || lf_coverage_path(&state->coverage) != trim->path)
    return false;
  trim->entry->seed.length = shorter.length;
  trim->entry->seed.cost = lf_full_cost(&result);
  lf_corpus_rate(&state->corpus, trim->entry, &state->coverage);
  return true;
}

bool lf_engine_trim(struct lf_engine *engine, uint32_t id) {
  struct seed_trim trim = {.engine = engine,
                           .entry = engine->state.corpus.entries[id],
                           .config = {.origin = LF_FROM_TRIM, .parent = (int32_t)id}};
  struct lf_bytes input = lf_bytes_of(&trim.entry->seed);
  if (input.length <= SHORTEST_CUT ||
      lf_runner_run(&engine->runner, &trim.config, input).outcome != LF_EXITED)
    return false;
  trim.path = lf_coverage_path(&engine->state.coverage);
  const bool is_shorter = lf_trim(&input, keeps_path, &trim);
  lf_upkeep_run(&engine->upkeep);
  return is_shorter;
}
