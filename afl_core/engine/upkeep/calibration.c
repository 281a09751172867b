#include "calibration.h"

#include <stdlib.h>

// After STEADY_SEEDS in a row without a new unstable edge, only some are calibrated. Guesses.
enum { CALIBRATION_RUNS = 3, STEADY_SEEDS = 16, SAMPLING_INTERVAL = 8 };

static void calibrate(struct lf_runner *runner, uint32_t id) {
  struct lf_coverage *coverage = &runner->state->coverage;
  const struct lf_run_config config = {.parent = (int32_t)id, .skips_feedback = true};
  const struct lf_bytes input = lf_bytes_of(lf_corpus_seed(&runner->state->corpus, id));
  uint8_t *first = NULL;
  uint64_t first_path = 0;
  for (unsigned run = 0; run < CALIBRATION_RUNS; run++) {
    if (lf_runner_run(runner, &config, input).outcome != LF_EXITED)
      break;
    if (!first) {
      first = lf_coverage_buckets(coverage);
      first_path = lf_coverage_path(coverage);
    } else if (lf_coverage_path(coverage) != first_path) {
      lf_coverage_mark_unstable(coverage, first);
    }
  }
  free(first);
}

void lf_calibrate_new_seeds(struct lf_calibration *calibration, struct lf_runner *runner) {
  const struct lf_state *state = runner->state;
  for (; calibration->done_count < state->corpus.count; calibration->done_count++) {
    const uint32_t id = calibration->done_count, unstable = state->coverage.edges_unstable;
    if (calibration->steady_seeds < STEADY_SEEDS || id % SAMPLING_INTERVAL == 0)
      calibrate(runner, id);
    if (state->stats.stopped)
      return;
    calibration->steady_seeds =
        unstable == state->coverage.edges_unstable ? calibration->steady_seeds + 1 : 0;
  }
}
