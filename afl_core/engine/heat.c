// A mutant differs in several bytes, and any of them may have caused what happened. Each gets the
// blame that its chance so far makes likely.
#include "heat.h"

#include <stdlib.h>
#include <string.h>

#include "support.h"

// Guesses.
enum {
  LEAST_CHANCE = 2,
  LEAST_INHERITED = 16,   // of altering the run: new code may read what the parent's run did not
  NEIGHBOURS_CHANCE = 64, // of altering values, around the change that made an input new
  NEIGHBOURS_BEFORE = 4,
  NEIGHBOURS_AFTER = 12,
  LEAST_WEIGHT = 4,
  MOST_SUSPECTS = 64,
};

static const uint8_t first_chances[LF_EFFECTS] = {
    [LF_ALTERS_RUN] = 96, [LF_ALTERS_VALUES] = 16, [LF_SPOILS_RUN] = 24};

static uint32_t next_change(struct lf_bytes parent, struct lf_bytes mutant, uint32_t offset) {
  while (offset + sizeof(uint64_t) <= parent.length &&
         memcmp(parent.data + offset, mutant.data + offset, sizeof(uint64_t)) == 0)
    offset += sizeof(uint64_t);
  while (offset < parent.length && parent.data[offset] == mutant.data[offset])
    offset++;
  return offset;
}

// The mutant is no shorter. Over MOST_SUSPECTS, the count is 0.
static uint32_t find_suspects(struct lf_bytes parent, struct lf_bytes mutant, uint32_t *suspects) {
  uint32_t count = 0;
  for (uint32_t offset = next_change(parent, mutant, 0); offset < parent.length;
       offset = next_change(parent, mutant, offset + 1)) {
    if (count == MOST_SUSPECTS)
      return 0;
    suspects[count++] = offset;
  }
  return count;
}

static void raise_to(uint8_t *chance, uint8_t least) { *chance = lf_max(*chance, least); }

static void warm_neighbours(struct lf_heat *heat, uint32_t offset) {
  const uint32_t end = lf_min(heat->length, (uint64_t)offset + NEIGHBOURS_AFTER);
  for (offset -= lf_min(offset, NEIGHBOURS_BEFORE); offset < end; offset++)
    raise_to(&heat->chances[offset][LF_ALTERS_VALUES], NEIGHBOURS_CHANCE);
}

// Where there are too many, bytes have moved, and the first change shows where from.
static void warm_changes(struct lf_heat *heat, struct lf_bytes parent, struct lf_bytes input) {
  uint32_t changes[MOST_SUSPECTS] = {next_change(parent, input, 0)};
  uint32_t count =
      changes[0] < parent.length ? lf_max(1, find_suspects(parent, input, changes)) : 0;
  while (count)
    warm_neighbours(heat, changes[--count]);
}

struct lf_heat lf_heat_inherit(struct lf_bytes input, const struct lf_heat *known,
                               struct lf_bytes parent) {
  const uint32_t length = input.length;
  struct lf_heat heat = {lf_zeroed((size_t)length * LF_EFFECTS), length};
  const uint32_t old_length = known->length == parent.length ? parent.length : 0;
  // Bytes were inserted or removed before the tail that the two have in common.
  const uint32_t common = lf_min(length, old_length);
  uint32_t tail = 0;
  while (tail < common && input.data[length - 1 - tail] == parent.data[old_length - 1 - tail])
    tail++;
  for (uint32_t offset = 0; offset < length; offset++) {
    const uint32_t old = offset >= length - tail ? offset + old_length - length : offset;
    const bool is_known =
        old < old_length && (length == old_length || input.data[offset] == parent.data[old]);
    memcpy(heat.chances[offset], is_known ? known->chances[old] : first_chances, LF_EFFECTS);
    raise_to(&heat.chances[offset][LF_ALTERS_RUN], LEAST_INHERITED);
  }
  warm_changes(&heat, (struct lf_bytes){parent.data, lf_min(length, parent.length)}, input);
  return heat;
}

void lf_heat_free(struct lf_heat *heat) {
  free(heat->chances);
  *heat = (struct lf_heat){0};
}

// Slowly for values: a byte that falls under its first chance is no longer aimed at.
static void acquit(uint8_t *chances, enum lf_effect effect) {
  const unsigned eighths = effect == LF_ALTERS_VALUES ? 7 : 4;
  chances[effect] = lf_max(LEAST_CHANCE, chances[effect] * eighths / 8);
}

// Half of the way that Bayes' rule would go, since a byte's effect depends on its new value too.
static void blame(struct lf_heat *heat, enum lf_effect effect, const uint32_t *suspects,
                  uint32_t count) {
  float by_none = 1;
  for (uint32_t index = 0; index < count; index++)
    by_none *= 1 - (float)heat->chances[suspects[index]][effect] / UINT8_MAX;
  for (uint32_t index = 0; index < count; index++) {
    uint8_t *chance = &heat->chances[suspects[index]][effect];
    *chance = lf_min(UINT8_MAX, (uint64_t)((float)*chance * (1 + 1 / (1 - by_none)) / 2));
  }
}

void lf_heat_learn(struct lf_heat *heat, struct lf_bytes parent, struct lf_bytes mutant,
                   const bool effects[LF_EFFECTS]) {
  if (mutant.length != parent.length || heat->length != parent.length)
    return;
  uint32_t suspects[MOST_SUSPECTS];
  const uint32_t count = find_suspects(parent, mutant, suspects);
  if (effects[LF_SPOILS_RUN]) { // which hides the other effects
    blame(heat, LF_SPOILS_RUN, suspects, count);
    return;
  }
  for (uint32_t offset = next_change(parent, mutant, 0); offset < parent.length;
       offset = next_change(parent, mutant, offset + 1))
    for (int effect = 0; effect < LF_EFFECTS; effect++)
      if (!effects[effect])
        acquit(heat->chances[offset], effect);
  for (int effect = 0; effect < LF_EFFECTS; effect++)
    if (effects[effect])
      blame(heat, effect, suspects, count);
}

static uint32_t weight_of(const uint8_t *chances, enum lf_effect wanted) {
  const uint32_t spares = UINT8_MAX - chances[LF_SPOILS_RUN], chance = chances[wanted];
  if (wanted == LF_ALTERS_RUN)
    return lf_max(LEAST_WEIGHT, chance * spares / UINT8_MAX);
  return (chance - lf_min(chance, first_chances[wanted])) * spares / UINT8_MAX;
}

struct lf_weights lf_heat_weights(const struct lf_heat *heat, enum lf_effect wanted) {
  uint64_t *sums = lf_zeroed(heat->length * sizeof *sums), sum = 0;
  for (uint32_t offset = 0; offset < heat->length; offset++)
    sums[offset] = sum += weight_of(heat->chances[offset], wanted);
  return (struct lf_weights){sums, sum ? heat->length : 0};
}
