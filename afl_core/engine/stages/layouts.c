#include "layouts.h"

#include <stdlib.h>

#include "binary/streams.h"
#include "lengths.h"

// Guesses.
enum { SLOTS = 1 << 13, MODELS = 32, FUEL_PER_LEARNING = 24 };

struct layouts {
  struct slot {
    uint64_t hash;
    bool is_learnt;
    struct lf_layout layout;
  } *slots;                        // by the input's hash; a new one may push an old one out
  struct lf_layout models[MODELS]; // the last that were learnt
  uint32_t model_count;
  uint64_t spent_fuel;
};

static void free_layouts(void *data) { free(((struct layouts *)data)->slots); }

static struct layouts *layouts_of(struct lf_engine *engine) {
  static const struct lf_stage_type type = {sizeof(struct layouts), free_layouts};
  struct layouts *layouts = lf_stage_data(engine, &type);
  if (!layouts->slots)
    layouts->slots = lf_zeroed(SLOTS * sizeof *layouts->slots);
  return layouts;
}

static uint64_t hash_of(struct lf_bytes input) {
  return lf_hash_bytes(input.length, input.data, input.length);
}

// Most mutants have their parent's fields in the same places.
static void guess(const struct layouts *layouts, struct lf_bytes input, struct lf_layout *layout) {
  layout->count = 0;
  for (uint32_t index = 0; index < lf_min(layouts->model_count, MODELS); index++) {
    if (layouts->models[index].count <= layout->count)
      continue;
    struct lf_layout model = layouts->models[index];
    lf_layout_check(&model, input);
    if (model.count > layout->count)
      *layout = model;
  }
}

void lf_layout_of(struct lf_engine *engine, struct lf_bytes input, struct lf_layout *layout) {
  const struct layouts *layouts = layouts_of(engine);
  const uint64_t hash = hash_of(input);
  if (layouts->slots[hash % SLOTS].hash == hash)
    *layout = layouts->slots[hash % SLOTS].layout;
  else
    guess(layouts, input, layout);
  lf_layout_check(layout, input);
  if (engine->state.settings.binary_parts & LF_BINARY_STREAMS)
    lf_find_streams(layout, input);
}

void lf_layout_remember(struct lf_engine *engine, struct lf_bytes input,
                        const struct lf_layout *layout) {
  const uint64_t hash = hash_of(input);
  layouts_of(engine)->slots[hash % SLOTS] = (struct slot){hash, false, *layout};
}

bool lf_layout_learn(struct lf_engine *engine, const struct lf_parent *parent) {
  struct layouts *layouts = layouts_of(engine);
  const uint64_t hash = hash_of(parent->input), fuel = engine->state.stats.fuel;
  struct slot *slot = &layouts->slots[hash % SLOTS];
  if (slot->hash == hash && slot->is_learnt)
    return true;
  if (FUEL_PER_LEARNING * layouts->spent_fuel > fuel)
    return false;
  struct lf_layout layout;
  lf_layout_of(engine, parent->input, &layout);
  if (engine->state.settings.binary_parts & LF_BINARY_LENGTHS)
    lf_learn_lengths(engine, parent, &layout);
  *slot = (struct slot){hash, true, layout};
  if (layout.count)
    layouts->models[layouts->model_count++ % MODELS] = layout;
  layouts->spent_fuel += engine->state.stats.fuel - fuel;
  return true;
}
