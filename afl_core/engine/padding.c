// A program that reads into a zeroed buffer also uses bytes past the input's end. Adding such
// zeros, if that leaves the path alone, lets comparison feedback and the solver change those bytes
// too.
#include <stdlib.h>
#include <string.h>

#include "engine.h"

enum { MOST_PADDING = 256, LEAST_PADDING = 4 }; // guesses

struct lf_bytes lf_pad(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input,
                       uint64_t path) {
  uint8_t *data = memcpy(lf_zeroed(input.length + MOST_PADDING), input.data, input.length);
  for (uint32_t padding = MOST_PADDING; padding >= LEAST_PADDING; padding /= 8) {
    const struct lf_bytes padded = {
        data, lf_min(input.length + padding, engine->settings.longest_input_bytes)};
    if (padded.length > input.length && lf_runner_keeps_path(engine, job, padded, path))
      return padded;
  }
  return (struct lf_bytes){data, input.length};
}

uint32_t lf_engine_padded_length(struct lf_engine *engine, uint32_t id) {
  const struct lf_job job = {.parent = (int32_t)id, .only_look = true};
  const struct lf_bytes input = lf_bytes_of(lf_engine_seed(engine, id));
  if (!lf_ran_to_end(lf_runner_run(engine, &job, input).outcome))
    return input.length;
  const struct lf_bytes padded = lf_pad(engine, &job, input, lf_coverage_path(&engine->coverage));
  free(padded.data);
  return padded.length;
}
