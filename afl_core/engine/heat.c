// A mutant differs in several bytes, and any of them may have caused what happened. Each gets the
// blame that its chance so far makes likely.
#include "heat.h"

#include <stdlib.h>
#include <string.h>

#include "support.h"

// Guesses; chances are out of UINT8_MAX.
enum {
  FIRST_EFFECT = 96,
  FIRST_BREAK = 24,
  LEAST_CHANCE = 2,
  LEAST_WEIGHT = 4,
  INHERITED_EFFECT = 16, // at least: new code may read what the parent's run did not
  MOST_SUSPECTS = 64,
};

static void weigh(struct lf_heat *heat, uint32_t offset) {
  const unsigned keeps = UINT8_MAX - heat->breaks[offset];
  heat->weights[offset] = lf_max(LEAST_WEIGHT, heat->effects[offset] * keeps / UINT8_MAX);
}

struct lf_heat lf_heat_inherit(struct lf_bytes input, const struct lf_heat *known,
                               struct lf_bytes parent) {
  const size_t length = input.length;
  uint8_t *memory = lf_zeroed(3 * length);
  struct lf_heat heat = {memory, memory + length, memory + 2 * length, input.length};
  const uint32_t old_length = known && known->length == parent.length ? parent.length : 0;
  // Bytes were inserted or removed before the tail that the two have in common.
  const uint32_t common = lf_min(length, old_length);
  uint32_t tail = 0;
  while (tail < common && input.data[length - 1 - tail] == parent.data[old_length - 1 - tail])
    tail++;
  for (uint32_t offset = 0; offset < length; offset++) {
    const uint32_t old = offset >= length - tail ? offset + old_length - length : offset;
    const bool is_known = old < old_length && (length == old_length ||
                                               input.data[offset] == parent.data[old]);
    heat.effects[offset] = is_known ? lf_max(known->effects[old], INHERITED_EFFECT) : FIRST_EFFECT;
    heat.breaks[offset] = is_known ? known->breaks[old] : FIRST_BREAK;
    weigh(&heat, offset);
  }
  return heat;
}

void lf_heat_free(struct lf_heat *heat) {
  free(heat->effects);
  *heat = (struct lf_heat){0};
}

static uint32_t next_change(struct lf_bytes parent, struct lf_bytes mutant, uint32_t offset) {
  while (offset + sizeof(uint64_t) <= parent.length &&
         memcmp(parent.data + offset, mutant.data + offset, sizeof(uint64_t)) == 0)
    offset += sizeof(uint64_t);
  while (offset < parent.length && parent.data[offset] == mutant.data[offset])
    offset++;
  return offset;
}

static void clear(uint8_t *chance) { *chance = lf_max(LEAST_CHANCE, *chance / 2); }

static void blame(uint8_t *chances, const uint32_t *suspects, uint32_t count) {
  float by_none = 1;
  for (uint32_t index = 0; index < count; index++)
    by_none *= 1 - (float)chances[suspects[index]] / UINT8_MAX;
  for (uint32_t index = 0; index < count; index++) {
    uint8_t *chance = &chances[suspects[index]];
    *chance = lf_min(UINT8_MAX, (uint64_t)((float)*chance * (1 + 1 / (1 - by_none)) / 2));
  }
}

void lf_heat_learn(struct lf_heat *heat, struct lf_bytes parent, struct lf_bytes mutant,
                   enum lf_lesson lesson) {
  if (mutant.length != parent.length || heat->length != parent.length)
    return;
  uint32_t suspects[MOST_SUSPECTS], count = 0;
  for (uint32_t offset = next_change(parent, mutant, 0); offset < parent.length;
       offset = next_change(parent, mutant, offset + 1)) {
    if (lesson == LF_SAME_RUN) {
      clear(&heat->effects[offset]);
      clear(&heat->breaks[offset]);
      weigh(heat, offset);
    } else if (count == MOST_SUSPECTS) {
      return;
    } else {
      suspects[count++] = offset;
    }
  }
  blame(lesson == LF_OTHER_RUN ? heat->effects : heat->breaks, suspects, count);
  for (uint32_t index = 0; index < count; index++) {
    if (lesson == LF_OTHER_RUN)
      clear(&heat->breaks[suspects[index]]);
    weigh(heat, suspects[index]);
  }
}
