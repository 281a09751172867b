// The comparison feedback stage: colour a seed, log both inputs' comparisons, try the replacements.
#include "compare.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "layouts.h"
#include "padding.h"
#include "repair.h"
#include "replacements.h"

// Guesses.
enum {
  FEWEST_RUNS = 16,
  MOST_COLOURING_RUNS = 128,
  MOST_CANDIDATES = 1 << 16,
  MOST_SEARCHED_BYTES = 1 << 26, // the input's length times the comparisons looked for in it
  RETRY_ODDS = 8,                // that a replacement tried in an earlier seed is tried again
  VAGUE_PLACES = 8,
  MOST_KEY_RUNS = 1024, // for containers' keys, on top of a seed's runs
  KEY_RUNS_PER_RUN = 8, // so that a slow seed, which has few runs, gets fewer of those too
};

struct candidate {
  struct lf_replacement replacement;
  uint64_t key; // of the replacement and its comparison
  uint64_t rank;
};

struct stage {
  struct lf_memo tried_replacements; // in any seed; the rest is about the last one
  struct lf_engine *engine;
  struct lf_run_config config;
  struct lf_bytes input; // the seed, perhaps padded
  uint32_t seed_length;
  struct lf_layout layout;
  struct lf_repairer repairer;
  struct lf_table proposed;
  struct candidate *candidates;
  uint32_t candidate_count, tried_count;
  uint32_t site; // of the comparison being searched for
  bool is_guard, is_key;
  bool retries_all; // what was tried in another input may lead somewhere else in this one
  uint32_t key_runs, most_key_runs;
};

static void forget_seed(struct stage *stage) {
  free(stage->input.data);
  free(stage->candidates);
  lf_table_free(&stage->proposed);
  *stage = (struct stage){.tried_replacements = stage->tried_replacements};
}

static void free_stage(void *data) {
  struct stage *stage = data;
  forget_seed(stage);
  free(stage->tried_replacements.marks);
}

static const struct lf_stage_type type = {sizeof(struct stage), free_stage};

// A different byte, of the same class if it is a letter or a digit, so that text still parses.
static uint8_t recoloured(struct lf_random *random, uint8_t byte) {
  if (isdigit(byte))
    return '0' + (byte - '0' + 1 + lf_random_below(random, 9)) % 10;
  if (byte < 128 && isalpha(byte))
    return (byte & 0xe0) + 1 + ((byte & 0x1f) + lf_random_below(random, 25)) % 26;
  return byte ^ (1 + lf_random_below(random, UINT8_MAX));
}

// Randomises as much as leaves the path alone, trying the largest ranges first.
static void colour(struct stage *stage, uint8_t *coloured_input, uint64_t path, uint32_t runs) {
  struct lf_engine *engine = stage->engine;
  struct range {
    uint32_t start, end;
  } ranges[2 * MOST_COLOURING_RUNS + 2] = {{0, stage->seed_length},
                                           {stage->seed_length, stage->input.length}};
  const struct lf_bytes tried = {lf_zeroed(stage->input.length), stage->input.length};
  for (uint32_t done = 0, count = 2; done < count && done < runs; done++) {
    const struct range range = ranges[done];
    if (range.start == range.end)
      continue;
    memcpy(tried.data, coloured_input, tried.length);
    for (uint32_t offset = range.start; offset < range.end; offset++)
      tried.data[offset] = recoloured(&engine->state.random, tried.data[offset]);
    lf_repair(&stage->repairer, &stage->layout, tried);
    if (lf_runner_keeps_path(&engine->runner, &stage->config, tried, path)) {
      memcpy(coloured_input, tried.data, tried.length);
      continue;
    }
    const uint32_t middle = range.start + (range.end - range.start) / 2;
    if (middle > range.start) {
      ranges[count++] = (struct range){range.start, middle};
      ranges[count++] = (struct range){middle, range.end};
    }
  }
  free(tried.data);
}

struct log {
  struct lf_comparison *entries;
  uint32_t count;
};

static struct log log_comparisons(struct lf_engine *engine, const uint8_t *data, uint32_t length) {
  uint32_t count = 0;
  const struct lf_comparison *entries = lf_runner_log_comparisons(
      &engine->runner, (struct lf_bytes){(uint8_t *)data, length}, &count);
  if (!entries)
    return (struct log){0};
  return (struct log){lf_duplicate(entries, count * sizeof *entries), count};
}

// Guards and new keys come first; then what was never tried; then what was found in the fewest
// places.
static void add_candidate(void *context, const struct lf_replacement *replacement) {
  struct stage *stage = context;
  struct lf_engine *engine = stage->engine;
  const uint64_t edit =
      lf_hash_bytes(lf_mix(replacement->offset, replacement->old_length * 0x100000000),
                    replacement->bytes, replacement->length);
  if (stage->candidate_count == MOST_CANDIDATES || (*lf_table_at(&stage->proposed, edit))++)
    return;
  const uint64_t key = lf_mix(edit, stage->site);
  const bool was_tried = lf_memo_has(&stage->tried_replacements, key);
  if (was_tried && !stage->is_guard && !stage->retries_all &&
      !lf_random_one_in(&engine->state.random, RETRY_ODDS))
    return;
  const bool is_vague = replacement->places > VAGUE_PLACES;
  const bool has_own_run =
      stage->is_key && !was_tried && !is_vague && stage->key_runs < stage->most_key_runs;
  stage->key_runs += has_own_run;
  const uint64_t tier =
      4 * ((!stage->is_guard && !has_own_run) || is_vague) + 2 * is_vague + was_tried;
  const uint64_t rank = tier << 56 | lf_min(replacement->places, VAGUE_PLACES) << 48 |
                        (uint64_t)lf_random_below(&engine->state.random, 1U << 24) << 24 |
                        stage->candidate_count;
  LF_APPEND(stage->candidates, stage->candidate_count,
            ((struct candidate){*replacement, key, rank}));
}

static int by_rank(const void *left, const void *right) {
  const uint64_t a = ((const struct candidate *)left)->rank;
  const uint64_t b = ((const struct candidate *)right)->rank;
  return (a > b) - (a < b);
}

static int by_number(const void *left, const void *right) {
  const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
  return (a > b) - (a < b);
}

static uint64_t identity(const struct lf_comparison *entry) {
  return (uint64_t)entry->site << 32 | entry->turn;
}

static uint64_t content(const struct lf_comparison *entry) {
  const uint64_t left =
      lf_hash_bytes(entry->flags, entry->left.bytes, lf_min(entry->left.length, LF_OPERAND_BYTES));
  return lf_hash_bytes(left, entry->right.bytes, lf_min(entry->right.length, LF_OPERAND_BYTES));
}

static void collect(struct stage *stage, const uint8_t *coloured_input,
                    const uint32_t *guard_blocks, uint32_t guard_count) {
  struct lf_engine *engine = stage->engine;
  const uint32_t length = stage->input.length;
  const struct log plain = log_comparisons(engine, stage->input.data, length);
  const struct log coloured = log_comparisons(engine, coloured_input, length);
  struct lf_table positions = {0}, searched = {0};
  for (uint32_t index = 0; index < coloured.count; index++)
    *lf_table_at(&positions, identity(&coloured.entries[index])) = index + 1;
  // Guards and keys first; and from the end of the run, where it stopped making progress.
  for (int is_first = 1; is_first >= 0; is_first--) {
    for (uint32_t left = plain.count; left > 0; left--) {
      const struct lf_comparison *entry = &plain.entries[left - 1];
      stage->site = entry->site;
      stage->is_key = entry->flags & LF_COMPARES_KEY;
      stage->is_guard = guard_count && bsearch(&entry->block, guard_blocks, guard_count,
                                               sizeof *guard_blocks, by_number);
      const uint64_t position = coloured.entries ? *lf_table_at(&positions, identity(entry)) : 0;
      const struct lf_comparison *other = position ? &coloured.entries[position - 1] : entry;
      if ((stage->is_guard || stage->is_key) != is_first ||
          searched.used * length > MOST_SEARCHED_BYTES ||
          (*lf_table_at(&searched, lf_mix(content(entry), content(other) << 1)))++)
        continue;
      const struct lf_coloured_pair inputs = {
          stage->input.data, position ? coloured_input : stage->input.data, length};
      lf_find_replacements(&inputs, entry, other, &engine->state.random, add_candidate, stage);
    }
  }
  lf_table_free(&positions);
  lf_table_free(&searched);
  free(plain.entries);
  free(coloured.entries);
}

// The input is the seed `id` itself, or else one from outside the queue, which may crash.
static uint32_t find_edits(struct lf_engine *engine, uint32_t id, struct lf_bytes input,
                           bool is_outside, uint32_t runs, const uint32_t *guard_blocks,
                           uint32_t guard_count) {
  struct lf_run_config config = {.origin = LF_FROM_COMPARE, .parent = (int32_t)id};
  struct stage *stage = lf_stage_data(engine, &type);
  forget_seed(stage);
  if (runs < FEWEST_RUNS || input.length > engine->state.settings.longest_input_bytes)
    return 0;
  const struct lf_result result = lf_runner_run(&engine->runner, &config, input);
  config.expects_crash = is_outside && result.outcome == LF_CRASHED;
  if (!lf_ends_as_expected(&config, result.outcome))
    return 0;
  const uint64_t path = lf_coverage_path(&engine->state.coverage);
  const struct lf_bytes padded = lf_pad(engine, &config, input, path);
  *stage =
      (struct stage){.tried_replacements = stage->tried_replacements,
                     .engine = engine,
                     .config = config,
                     .input = padded,
                     .seed_length = input.length,
                     .retries_all = is_outside,
                     .most_key_runs = lf_min(MOST_KEY_RUNS, (uint64_t)KEY_RUNS_PER_RUN * runs)};
  lf_layout_of(engine, input, &stage->layout);
  stage->repairer = lf_repairer_for(engine, input, lf_full_cost(&result), LF_BLOCKING_CHECKSUMS);
  uint8_t *coloured_input = lf_duplicate(stage->input.data, stage->input.length);
  colour(stage, coloured_input, path, lf_min(runs / 4, MOST_COLOURING_RUNS));
  collect(stage, coloured_input, guard_blocks, guard_count);
  free(coloured_input);
  if (stage->candidate_count > 0)
    qsort(stage->candidates, stage->candidate_count, sizeof *stage->candidates, by_rank);
  lf_upkeep_run(&engine->upkeep);
  return lf_min(stage->candidate_count, (uint64_t)runs + stage->key_runs);
}

uint32_t lf_engine_find_edits(struct lf_engine *engine, uint32_t id, uint32_t runs,
                              const uint32_t *guard_blocks, uint32_t guard_count) {
  const struct lf_bytes input = lf_bytes_of(lf_corpus_seed(&engine->state.corpus, id));
  return find_edits(engine, id, input, false, runs, guard_blocks, guard_count);
}

uint32_t lf_engine_find_input_edits(struct lf_engine *engine, uint32_t id, const uint8_t *data,
                                    uint32_t length, uint32_t runs, const uint32_t *guard_blocks,
                                    uint32_t guard_count) {
  const struct lf_bytes input = {(uint8_t *)data, length};
  return find_edits(engine, id, input, true, runs, guard_blocks, guard_count);
}

static void add_to_batch(struct stage *stage, const struct candidate *candidate, uint8_t *room) {
  struct lf_engine *engine = stage->engine;
  const struct lf_replacement *edit = &candidate->replacement;
  struct lf_mutation input = {.data = room,
                              .length = lf_max(stage->seed_length, edit->offset + edit->old_length),
                              .capacity = engine->state.settings.longest_input_bytes};
  memcpy(room, stage->input.data, input.length);
  lf_memo_add(&stage->tried_replacements, candidate->key);
  struct lf_layout layout = stage->layout;
  lf_layout_follow(&layout, &input);
  if (!lf_replace(&input, edit->offset, edit->old_length, edit->bytes, edit->length))
    return;
  lf_repair(&stage->repairer, &layout, (struct lf_bytes){room, input.length});
  lf_runner_add(&engine->runner, input.length);
}

void lf_try_edits(struct lf_engine *engine, uint32_t runs) {
  struct stage *stage = lf_stage_data(engine, &type);
  if (!stage->input.data)
    return;
  const uint32_t end = lf_min(stage->candidate_count, (uint64_t)stage->tried_count + runs);
  while (stage->tried_count < end && !engine->state.stats.stopped) {
    const uint32_t first = stage->tried_count;
    uint8_t *room = NULL;
    while (stage->tried_count < end &&
           (room = lf_runner_room(&engine->runner, engine->state.settings.longest_input_bytes)))
      add_to_batch(stage, &stage->candidates[stage->tried_count++], room);
    if (!lf_runner_flush(&engine->runner, &stage->config))
      stage->tried_count = first;
  }
}

void lf_engine_try_edits(struct lf_engine *engine, uint32_t runs) {
  lf_try_edits(engine, runs);
  lf_upkeep_run(&engine->upkeep);
}
