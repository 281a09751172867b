// Work that needs runs of its own, and so waits for the end of a batch.
#ifndef LEOFUZZ_UPKEEP_H
#define LEOFUZZ_UPKEEP_H

#include "calibration.h"
#include "cold_check.h"
#include "self_check.h"

struct lf_upkeep {
  struct lf_runner *runner;
  struct lf_self_check self_check;
  struct lf_cold_check cold_check;
  struct lf_calibration calibration;
};

// Does what is due, and brings the stats up to date. The maps are then those of some other run.
void lf_upkeep_run(struct lf_upkeep *upkeep);

#endif
