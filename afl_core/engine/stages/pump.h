// Pumping: an edit that has set a record is made again and again, while the value goes on rising.
#ifndef LEOFUZZ_PUMP_H
#define LEOFUZZ_PUMP_H

#include "stage.h"

// An edit that is worth repeating.
struct lf_trend {
  struct lf_bytes before, after;
  enum lf_extreme record; // that `after` has set
  int64_t value;
  uint64_t cost; // of the run of `after`
  int32_t seed;  // its nearest ancestor in the queue
};

// Whether the change from one to the other is of a kind that can be repeated.
bool lf_pump_suits(struct lf_bytes before, struct lf_bytes after);
// Runs a few dozen inputs at most. A step must be in focus, and its observer keeps the best.
void lf_pump(struct lf_engine *engine, const struct lf_trend *trend);

#endif
