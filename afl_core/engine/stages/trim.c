// Trimming: remove ever smaller blocks from a seed while its path stays the same.
#include <stdlib.h>
#include <string.h>

#include "stage.h"

// A seed is cut into at most FINEST_PARTS, so trimming takes at most about twice as many runs.
enum { COARSEST_PARTS = 2, FINEST_PARTS = 32, SHORTEST_CUT = 4 };

bool lf_engine_trim(struct lf_engine *engine, uint32_t id) {
  struct lf_entry *entry = engine->state.corpus.entries[id];
  struct lf_seed *seed = &entry->seed;
  const struct lf_run_config config = {.origin = LF_FROM_TRIM, .parent = (int32_t)id};
  const uint32_t full_length = seed->length;
  if (full_length <= SHORTEST_CUT ||
      lf_runner_run(&engine->runner, &config, lf_bytes_of(seed)).outcome != LF_EXITED)
    return false;
  const uint64_t path = lf_coverage_path(&engine->state.coverage);
  uint8_t *shorter = lf_zeroed(full_length);
  uint32_t cut = 1U << (31 - __builtin_clz(full_length / COARSEST_PARTS));
  for (; cut >= SHORTEST_CUT && cut >= seed->length / FINEST_PARTS; cut /= 2) {
    // From the end, where a cut moves nothing else. The first block stays.
    for (uint32_t end = seed->length; end > cut && !engine->state.stats.stopped; end -= cut) {
      memcpy(shorter, seed->data, end - cut);
      memcpy(shorter + end - cut, seed->data + end, seed->length - end);
      const struct lf_result result =
          lf_runner_run(&engine->runner, &config, (struct lf_bytes){shorter, seed->length - cut});
      if (result.outcome != LF_EXITED || lf_coverage_path(&engine->state.coverage) != path)
        continue;
      seed->length -= cut;
      seed->cost = lf_full_cost(&result);
      memcpy(seed->data, shorter, seed->length);
      lf_corpus_rate(&engine->state.corpus, entry, &engine->state.coverage);
    }
  }
  free(shorter);
  lf_upkeep_run(&engine->upkeep);
  return seed->length != full_length;
}
