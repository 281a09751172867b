// What a stage works with.
//
// A stage is a file in this folder that defines its own calls of api.h, where it also gets an
// lf_origin. It writes inputs into lf_runner_room, adds them with lf_runner_add, runs them with
// lf_runner_flush, and then calls lf_upkeep_run. The feedback keeps and reports what is new.
// given_input.c is the shortest; deterministic.c fills batches and keeps a place between calls.
#ifndef LEOFUZZ_STAGE_H
#define LEOFUZZ_STAGE_H

#include "upkeep/upkeep.h"

// What a stage keeps between calls. Each such stage has one of these, as a static constant.
struct lf_stage_type {
  size_t data_bytes;
  void (*free_contents)(void *data);
};

// A part for each layer.
struct lf_engine {
  struct lf_state state;
  struct lf_feedback feedback;
  struct lf_runner runner;
  struct lf_upkeep upkeep;
  struct lf_stage {
    const struct lf_stage_type *type;
    void *data;
  } *stages;
  size_t stage_count;
};

// Zeroed when first asked for, and at one address from then on.
void *lf_stage_data(struct lf_engine *engine, const struct lf_stage_type *type);
void lf_stages_free(struct lf_engine *engine);

#endif
