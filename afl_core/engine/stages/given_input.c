// Runs the inputs that the caller's own stages have made, such as the solver.
#include "stage.h"

void lf_engine_try_input(struct lf_engine *engine, uint32_t id, const uint8_t *data,
                         uint32_t length, enum lf_origin origin) {
  // It was costly to make, so it is first in line for a retry if it is cut short.
  const struct lf_run_config config = {.origin = origin, .parent = (int32_t)id, .had_news = true};
  length = lf_min(length, engine->state.settings.longest_input_bytes);
  lf_runner_run(&engine->runner, &config, (struct lf_bytes){(uint8_t *)data, length});
  lf_upkeep_run(&engine->upkeep);
}
