#include "stage.h"

#include <stdlib.h>

void *lf_stage_data(struct lf_engine *engine, const struct lf_stage_type *type) {
  for (size_t index = 0; index < engine->stage_count; index++)
    if (engine->stages[index].type == type)
      return engine->stages[index].data;
  void *data = lf_zeroed(type->data_bytes);
  LF_APPEND(engine->stages, engine->stage_count, ((struct lf_stage){type, data}));
  return data;
}

void lf_stages_free(struct lf_engine *engine) {
  for (size_t index = 0; index < engine->stage_count; index++) {
    engine->stages[index].type->free_contents(engine->stages[index].data);
    free(engine->stages[index].data);
  }
  free(engine->stages);
}
