// The ways of running a batch. tests/engine/test_executors.py holds each to this contract:
//
//   - Inputs run in order, each from the same state and within the batch's limits.
//   - Each gets a result, however it ends. One that kills the server counts as out of time.
//   - `run` returns after the last input, or after one with news against the server's `seen` or
//     `focus`. The server's maps are then those of input `done - 1`, and the next call goes on.
//   - Unless the status is LF_EXEC_OK, the rest of the batch is to be dropped.
#ifndef LEOFUZZ_EXECUTOR_H
#define LEOFUZZ_EXECUTOR_H

#include "batch.h"

struct lf_executor {
  enum lf_exec_status (*run)(struct lf_batch *batch);
};

// Both use the batch's server, so a campaign can change from one to the other at any time.
extern const struct lf_executor lf_in_process_executor; // one worker, which is reset after each run
extern const struct lf_executor lf_fork_executor;       // a new worker for each run

#endif
