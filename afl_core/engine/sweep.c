// AFL's deterministic stages: every small edit at every place of a seed, each result once.
#include <stdlib.h>
#include <string.h>

#include "engine.h"

enum { LARGEST_STEP = 35, MOST_REMEMBERED = 1 << 20 };

// The ends of the signed and unsigned ranges, their neighbours, and usual sizes.
static const int32_t boundaries[] = {
    INT8_MIN,  -1,        0,      1,         16,         32,      64,       100,  INT8_MAX,
    INT16_MIN, -129,      128,    UINT8_MAX, 256,        512,     1000,     1024, 4096,
    INT16_MAX, INT32_MIN, -32769, 32768,     UINT16_MAX, 1 << 16, INT32_MAX};

enum change { FLIP_BITS, FLIP_BYTES, ADD, SET_BOUNDARY, WRITE_TOKEN, INSERT_TOKEN };

static const struct stage {
  enum change change;
  unsigned width; // in bits for FLIP_BITS, else in bytes
} stages[] = {{FLIP_BITS, 1},   {FLIP_BITS, 2},    {FLIP_BITS, 4},    {FLIP_BYTES, 1},
              {FLIP_BYTES, 2},  {FLIP_BYTES, 4},   {ADD, 1},          {ADD, 2},
              {ADD, 4},         {SET_BOUNDARY, 1}, {SET_BOUNDARY, 2}, {SET_BOUNDARY, 4},
              {WRITE_TOKEN, 0}, {INSERT_TOKEN, 0}};

// Replaces `old_length` bytes at `offset`.
struct edit {
  uint32_t offset, old_length, length;
  const uint8_t *bytes;
};

// How many edits a stage has at each offset. An odd one among integers is big-endian.
static uint32_t variants(const struct lf_engine *engine, struct stage stage) {
  switch (stage.change) {
  case FLIP_BITS:
    return 8;
  case FLIP_BYTES:
    return 1;
  case ADD:
    return 2 * (2 * LARGEST_STEP + 1);
  case SET_BOUNDARY:
    return 2 * LF_COUNT(boundaries);
  default:
    return engine->dictionaries[LF_USER_TOKENS].count;
  }
}

static uint64_t changed(struct stage stage, uint64_t value, uint32_t variant) {
  switch (stage.change) {
  case FLIP_BITS:
    return value ^ (((UINT64_C(1) << stage.width) - 1) << variant);
  case FLIP_BYTES:
    return ~value;
  case ADD:
    return value + variant / 2 - LARGEST_STEP;
  default:
    return (uint64_t)(int64_t)boundaries[variant / 2];
  }
}

// False if the edit does not fit the seed.
static bool make_edit(struct lf_engine *engine, const struct lf_seed *seed, struct edit *edit) {
  struct lf_sweep *sweep = &engine->sweep;
  const struct stage stage = stages[sweep->stage];
  const uint32_t offset = sweep->offset, variant = sweep->variant;
  if (stage.change == WRITE_TOKEN || stage.change == INSERT_TOKEN) {
    const struct lf_bytes token = engine->dictionaries[LF_USER_TOKENS].tokens[variant];
    *edit = (struct edit){offset, stage.change == WRITE_TOKEN ? token.length : 0, token.length,
                          token.data};
    return offset + edit->old_length <= seed->length;
  }
  const bool is_bits = stage.change == FLIP_BITS, big_endian = !is_bits && variant % 2;
  const unsigned width = is_bits ? (variant + stage.width + 7) / 8 : stage.width;
  if (offset + width > seed->length)
    return false;
  const uint64_t value = lf_read_integer(seed->data + offset, width, big_endian);
  lf_write_integer(sweep->integer, width, big_endian, changed(stage, value, variant));
  *edit = (struct edit){offset, width, width, sweep->integer};
  return true;
}

// Whether it makes an input that this sweep has not.
static bool is_fresh(struct lf_sweep *sweep, const struct lf_seed *seed, struct edit edit) {
  if (edit.old_length) { // of an overwrite, only the bytes that change count
    for (; edit.length && edit.bytes[0] == seed->data[edit.offset]; edit.length--)
      edit.bytes++, edit.offset++;
    while (edit.length && edit.bytes[edit.length - 1] == seed->data[edit.offset + edit.length - 1])
      edit.length--;
  }
  if (sweep->tried.used >= MOST_REMEMBERED)
    lf_table_free(&sweep->tried);
  const uint64_t place = lf_mix(lf_mix(0, edit.offset), edit.old_length == 0);
  return edit.length &&
         (*lf_table_at(&sweep->tried, lf_hash_bytes(place, edit.bytes, edit.length)))++ == 0;
}

// False after the last.
static bool next_edit(struct lf_engine *engine, const struct lf_seed *seed, struct edit *edit) {
  struct lf_sweep *sweep = &engine->sweep;
  for (; sweep->stage < LF_COUNT(stages); sweep->stage++, sweep->offset = 0)
    for (; sweep->offset <= seed->length; sweep->offset++, sweep->variant = 0)
      while (sweep->variant < variants(engine, stages[sweep->stage])) {
        const bool fits =
            make_edit(engine, seed, edit) &&
            seed->length - edit->old_length + edit->length <= engine->settings.longest_input_bytes;
        sweep->variant++;
        if (fits && is_fresh(sweep, seed, *edit))
          return true;
      }
  return false;
}

static uint32_t fill_batch(struct lf_engine *engine, const struct lf_seed *seed, uint32_t runs) {
  const uint32_t capacity = engine->settings.longest_input_bytes;
  struct edit edit;
  uint32_t added = 0;
  for (uint8_t *room = NULL;
       added < runs && (room = lf_runner_room(engine, capacity)) && next_edit(engine, seed, &edit);
       added++) {
    const uint32_t end = edit.offset + edit.old_length;
    memcpy(room, seed->data, edit.offset);
    memcpy(room + edit.offset, edit.bytes, edit.length);
    memcpy(room + edit.offset + edit.length, seed->data + end, seed->length - end);
    lf_executor_add(&engine->fuzzed, seed->length - edit.old_length + edit.length);
  }
  return added;
}

void lf_engine_start_sweep(struct lf_engine *engine, uint32_t id) {
  lf_table_free(&engine->sweep.tried);
  engine->sweep = (struct lf_sweep){.id = id};
}

bool lf_engine_sweep(struct lf_engine *engine, uint32_t runs) {
  const struct lf_seed *seed = lf_engine_seed(engine, engine->sweep.id);
  const struct lf_job job = {.origin = LF_FROM_SWEEP, .parent = (int32_t)engine->sweep.id};
  for (uint32_t added = 0; runs > 0 && !engine->stats.stopped; runs -= added) {
    const struct lf_sweep before = engine->sweep;
    added = fill_batch(engine, seed, runs);
    if (added == 0)
      return false;
    if (lf_runner_flush(engine, &job).outcome == LF_NO_OUTCOME && engine->stats.stopped) {
      lf_engine_start_sweep(engine, before.id); // the batch was dropped: go back to its start
      engine->sweep.stage = before.stage;
      engine->sweep.offset = before.offset;
      engine->sweep.variant = before.variant;
    }
    lf_engine_catch_up(engine);
  }
  return true;
}
