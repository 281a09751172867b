// Ends the run in flight: records its result, and leaves the program's code or the process.
//
// The jump lands in server/run.c. Either way, finish_run in server/server.c then passes the
// `pending` result on to the engine, through the memory that they share.
#include <sys/single_threaded.h>
#include <unistd.h>

#include "fault_handlers.h"
#include "run.h"

int64_t leofuzz_fuel = INT64_MAX;
uint64_t lf_run_excess, lf_run_detail;
uint8_t lf_run_exit_status;
LF_KEPT pid_t lf_run_worker;
LF_KEPT struct lf_run_return lf_run_return;

static enum lf_reset_failure reset_failure;

bool lf_run_is_in_worker(void) { return getpid() == lf_run_worker; }

void lf_run_fail_reset(enum lf_reset_failure reason) {
  if (reset_failure == LF_RESET_OK || reason != LF_RESET_FAILED_LIBRARY)
    reset_failure = reason;
}

bool lf_run_accept_libraries(void) {
  if (reset_failure == LF_RESET_FAILED_LIBRARY)
    reset_failure = LF_RESET_OK;
  return reset_failure == LF_RESET_OK;
}

void lf_run_end(enum lf_outcome outcome, uint64_t signature, void *stack_low) {
  if (!lf_run_is_in_worker()) {
    if (lf_channel->replies.of_child.outcome == LF_NO_OUTCOME)
      lf_channel->replies.of_child = (struct lf_result){
          .outcome = outcome, .reset_failure = LF_RESET_FAILED_FORK, .signature = signature};
    lf_raw_exit(1);
  }
  // A coroutine's stack is not the one that the return point and its shadow belong to.
  const bool on_main_stack =
      (size_t)(lf_run_return.stack_high - (uint8_t *)stack_low) < LF_MAIN_STACK_BYTES;
  if (stack_low && !on_main_stack)
    reset_failure = LF_RESET_FAILED_PROCESS;
  if (!__libc_single_threaded)
    reset_failure = LF_RESET_FAILED_THREADS;
  else if (stack_low && lf_libraries_changed())
    reset_failure = LF_RESET_FAILED_LIBRARY;
  const struct lf_orders *orders = &lf_channel->orders;
  lf_channel->replies.pending = (struct lf_result){
      .outcome = outcome,
      .reset_failure = reset_failure,
      .cost = lf_min(orders->fuel - (uint64_t)leofuzz_fuel, orders->fuel),
      .signature = signature,
      .excess = lf_run_excess,
      .exit_status = lf_run_exit_status,
      .detail = lf_run_detail,
      .ends_process = !on_main_stack,
  };
  if (!orders->in_process || reset_failure != LF_RESET_OK || !on_main_stack)
    lf_raw_exit(0);
  lf_run_return.stack_low = stack_low;
  __builtin_longjmp(lf_run_return.point, 1);
}

void leofuzz_out_of_fuel(void) { lf_run_end(LF_OUT_OF_FUEL, 0, __builtin_frame_address(0)); }

void leofuzz_dead_end(void) {
  if (lf_run_is_in_worker())
    lf_run_end(LF_EXITED, 0, __builtin_frame_address(0));
}

_Noreturn void __wrap__exit(int status) {
  lf_faults_note_exit();
  if (!lf_run_is_in_worker())
    lf_raw_exit(status);
  lf_run_exit_status = status;
  lf_run_end(LF_EXITED, 0, __builtin_frame_address(0));
}

_Noreturn void __wrap__Exit(int status) { __wrap__exit(status); }
