#include "padding.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PADDING = 256, LEAST_PADDING = 4 }; // guesses

struct lf_bytes lf_pad(struct lf_engine *engine, const struct lf_run_config *config,
                       struct lf_bytes input, uint64_t path) {
  uint8_t *data = memcpy(lf_zeroed(input.length + MOST_PADDING), input.data, input.length);
  for (uint32_t padding = MOST_PADDING; padding >= LEAST_PADDING; padding /= 8) {
    const struct lf_bytes padded = {
        data, lf_min(input.length + padding, engine->state.settings.longest_input_bytes)};
    if (padded.length > input.length && lf_runner_keeps_path(&engine->runner, config, padded, path))
      return padded;
  }
  return (struct lf_bytes){data, input.length};
}

uint32_t lf_engine_padded_length(struct lf_engine *engine, uint32_t id) {
  const struct lf_run_config config = {.parent = (int32_t)id, .skips_feedback = true};
  const struct lf_bytes input = lf_bytes_of(lf_corpus_seed(&engine->state.corpus, id));
  if (!lf_ran_to_end(lf_runner_run(&engine->runner, &config, input).outcome))
    return input.length;
  const struct lf_bytes padded =
      lf_pad(engine, &config, input, lf_coverage_path(&engine->state.coverage));
  free(padded.data);
  return padded.length;
}
