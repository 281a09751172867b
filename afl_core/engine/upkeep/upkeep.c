#include "upkeep.h"

static void run_retries(struct lf_runner *runner) {
  const struct lf_retry *retry = NULL;
  while ((retry = lf_retries_next(&runner->retries, runner->usual_allowance.fuel))) {
    const struct lf_result result = lf_runner_run(runner, &retry->config, retry->input);
    if (result.outcome == LF_NO_OUTCOME && runner->state->stats.stopped)
      return;
    lf_retries_remove(&runner->retries, retry);
  }
}

void lf_upkeep_run(struct lf_upkeep *upkeep) {
  run_retries(upkeep->runner);
  lf_cold_check_if_due(&upkeep->cold_check, upkeep->runner);
  lf_self_check_if_due(&upkeep->self_check, upkeep->runner);
  lf_calibrate_new_seeds(&upkeep->calibration, upkeep->runner);
  lf_state_update_stats(upkeep->runner->state);
}
