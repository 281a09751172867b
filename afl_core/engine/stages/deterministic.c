// AFL's deterministic stages: every small edit at every place of a seed, each result once.
#include <stdlib.h>
#include <string.h>

#include "stage.h"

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

struct place {
  uint32_t stage, offset, variant;
};

struct progress {
  uint32_t id; // of the seed
  struct place next;
  uint8_t integer[4]; // the bytes of the last edit
  struct lf_table tried;
};

static void free_progress(void *data) { lf_table_free(&((struct progress *)data)->tried); }

static const struct lf_stage_type type = {sizeof(struct progress), free_progress};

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
    return engine->state.dictionaries[LF_USER_TOKENS].count;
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
static bool make_edit(const struct lf_engine *engine, struct progress *progress,
                      const struct lf_seed *seed, struct edit *edit) {
  const struct stage stage = stages[progress->next.stage];
  const uint32_t offset = progress->next.offset, variant = progress->next.variant;
  if (stage.change == WRITE_TOKEN || stage.change == INSERT_TOKEN) {
    const struct lf_bytes token = engine->state.dictionaries[LF_USER_TOKENS].tokens[variant];
    *edit = (struct edit){offset, stage.change == WRITE_TOKEN ? token.length : 0, token.length,
                          token.data};
    return offset + edit->old_length <= seed->length;
  }
  const bool is_bits = stage.change == FLIP_BITS, big_endian = !is_bits && variant % 2;
  const unsigned width = is_bits ? (variant + stage.width + 7) / 8 : stage.width;
  if (offset + width > seed->length)
    return false;
  const uint64_t value = lf_read_integer(seed->data + offset, width, big_endian);
  lf_write_integer(progress->integer, width, big_endian, changed(stage, value, variant));
  *edit = (struct edit){offset, width, width, progress->integer};
  return true;
}

// Whether it makes an input that has not been made of this seed yet.
static bool is_fresh(struct progress *progress, const struct lf_seed *seed, struct edit edit) {
  if (edit.old_length) { // of an overwrite, only the bytes that change count
    for (; edit.length && edit.bytes[0] == seed->data[edit.offset]; edit.length--)
      edit.bytes++, edit.offset++;
    while (edit.length && edit.bytes[edit.length - 1] == seed->data[edit.offset + edit.length - 1])
      edit.length--;
  }
  if (progress->tried.used >= MOST_REMEMBERED)
    lf_table_free(&progress->tried);
  const uint64_t place = lf_mix(lf_mix(0, edit.offset), edit.old_length == 0);
  return edit.length &&
         (*lf_table_at(&progress->tried, lf_hash_bytes(place, edit.bytes, edit.length)))++ == 0;
}

// False after the last.
static bool next_edit(const struct lf_engine *engine, struct progress *progress,
                      const struct lf_seed *seed, struct edit *edit) {
  struct place *next = &progress->next;
  for (; next->stage < LF_COUNT(stages); next->stage++, next->offset = 0)
    for (; next->offset <= seed->length; next->offset++, next->variant = 0)
      while (next->variant < variants(engine, stages[next->stage])) {
        const bool fits = make_edit(engine, progress, seed, edit) &&
                          seed->length - edit->old_length + edit->length <=
                              engine->state.settings.longest_input_bytes;
        next->variant++;
        if (fits && is_fresh(progress, seed, *edit))
          return true;
      }
  return false;
}

static uint32_t fill_batch(struct lf_engine *engine, struct progress *progress, uint32_t runs) {
  const struct lf_seed *seed = lf_corpus_seed(&engine->state.corpus, progress->id);
  const uint32_t capacity = engine->state.settings.longest_input_bytes;
  struct edit edit;
  uint32_t added = 0;
  for (uint8_t *room = NULL; added < runs && (room = lf_runner_room(&engine->runner, capacity)) &&
                             next_edit(engine, progress, seed, &edit);
       added++) {
    const uint32_t end = edit.offset + edit.old_length;
    memcpy(room, seed->data, edit.offset);
    memcpy(room + edit.offset, edit.bytes, edit.length);
    memcpy(room + edit.offset + edit.length, seed->data + end, seed->length - end);
    lf_runner_add(&engine->runner, seed->length - edit.old_length + edit.length);
  }
  return added;
}

static void go_to(struct progress *progress, uint32_t id, struct place place) {
  lf_table_free(&progress->tried);
  *progress = (struct progress){.id = id, .next = place};
}

void lf_engine_start_deterministic(struct lf_engine *engine, uint32_t id) {
  go_to(lf_stage_data(engine, &type), id, (struct place){0});
}

bool lf_engine_deterministic(struct lf_engine *engine, uint32_t runs) {
  struct progress *progress = lf_stage_data(engine, &type);
  const struct lf_run_config config = {.origin = LF_FROM_DETERMINISTIC,
                                       .parent = (int32_t)progress->id};
  for (uint32_t added = 0; runs > 0 && !engine->state.stats.stopped; runs -= added) {
    const struct place first = progress->next;
    added = fill_batch(engine, progress, runs);
    if (added == 0)
      return false;
    if (!lf_runner_flush(&engine->runner, &config))
      go_to(progress, progress->id, first);
    lf_upkeep_run(&engine->upkeep);
  }
  return true;
}
