// Havoc on an input that crashes at a target, but not as its report or warning has it.
#include "havoc.h"

void lf_engine_mutate_near_miss(struct lf_engine *engine, uint32_t id, const uint8_t *data,
                                uint32_t length, uint64_t cost, uint32_t runs) {
  const struct lf_parent parent = {
      .input = {(uint8_t *)data, length}, .seed = (int32_t)id, .cost = cost};
  lf_havoc_batch(engine, LF_FROM_NEAR_MISS, &parent, runs);
  lf_upkeep_run(&engine->upkeep);
}
