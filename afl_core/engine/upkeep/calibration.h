// Finds the edges that vary between runs of one input, which would otherwise flood the queue.
#ifndef LEOFUZZ_CALIBRATION_H
#define LEOFUZZ_CALIBRATION_H

#include "run/runner.h"

struct lf_calibration {
  uint32_t done_count;   // of seeds, by id
  uint32_t steady_seeds; // in a row without a new unstable edge
};

void lf_calibrate_new_seeds(struct lf_calibration *calibration, struct lf_runner *runner);

#endif
