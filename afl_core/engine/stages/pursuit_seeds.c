#include "pursuit_seeds.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SEEDS = 192 }; // a guess

static enum lf_tier tier_of_record(enum lf_extreme record) {
  return record < LF_EXTREME_DEPTH ? LF_TIER_NEAR : LF_TIER_FAR;
}

static enum lf_tier tier_of(const struct lf_pursuit_seed *seed) {
  enum lf_tier tier = 0;
  while (tier < LF_TIERS && !seed->reasons[tier])
    tier++;
  return tier;
}

// Lower is sooner. Time is shared, with more for the cheap.
static double turn_of(const struct lf_pursuit_seed *seed) {
  const double cost = (double)seed->parent.cost;
  return ((double)seed->spent + LF_RUNS_PER_PICK * cost) * sqrt(cost);
}

struct lf_pursuit_seed *lf_pursuit_seeds_add(struct lf_pursuit_seeds *seeds,
                                             const struct lf_run *run) {
  const struct lf_bytes input = run->input;
  struct lf_pursuit_seed *seed = lf_zeroed(sizeof *seed);
  seed->parent = (struct lf_parent){.input = {lf_duplicate(input.data, input.length), input.length},
                                    .seed = run->config->parent,
                                    .cost = lf_full_cost(&run->result)};
  LF_APPEND(seeds->all, seeds->count, seed);
  seeds->bytes += input.length;
  return seed;
}

void lf_pursuit_seeds_hand_over(struct lf_pursuit_seeds *seeds, enum lf_extreme record,
                                struct lf_pursuit_seed *holder) {
  if (seeds->holders[record])
    seeds->holders[record]->reasons[tier_of_record(record)]--;
  seeds->holders[record] = holder;
  holder->reasons[tier_of_record(record)]++;
}

static void drop(struct lf_pursuit_seeds *seeds, uint32_t index) {
  struct lf_pursuit_seed *seed = seeds->all[index];
  for (unsigned record = 0; tier_of(seed) < LF_TIER_EDGES && record < LF_EXTREMES; record++)
    if (seeds->holders[record] == seed)
      seeds->holders[record] = NULL;
  seeds->bytes -= seed->parent.input.length;
  free(seed->parent.input.data);
  free(seed);
  seeds->all[index] = seeds->all[--seeds->count];
}

// Of the fullest tier, the one whose turn is furthest off.
static uint32_t least_worth(const struct lf_pursuit_seeds *seeds) {
  uint32_t counts[LF_TIERS] = {0}, last[LF_TIERS] = {0};
  enum lf_tier fullest = LF_TIER_EDGES;
  for (uint32_t index = 0; index < seeds->count; index++) {
    const enum lf_tier tier = tier_of(seeds->all[index]);
    if (!counts[tier]++ || turn_of(seeds->all[index]) > turn_of(seeds->all[last[tier]]))
      last[tier] = index;
  }
  for (enum lf_tier tier = LF_TIER_EDGES; tier-- > 0;)
    if (counts[tier] > counts[fullest])
      fullest = tier;
  return last[fullest];
}

void lf_pursuit_seeds_prune(struct lf_pursuit_seeds *seeds, uint64_t most_bytes) {
  for (uint32_t index = seeds->count; index-- > 0;)
    if (tier_of(seeds->all[index]) == LF_TIERS)
      drop(seeds, index);
  while (seeds->count > MOST_SEEDS || (seeds->count > 1 && seeds->bytes > most_bytes))
    drop(seeds, least_worth(seeds));
}

struct lf_pursuit_seed *lf_pursuit_seeds_next(struct lf_pursuit_seeds *seeds, enum lf_tier *tier) {
  struct lf_pursuit_seed *first[LF_TIERS] = {0};
  for (uint32_t index = 0; index < seeds->count; index++) {
    struct lf_pursuit_seed *seed = seeds->all[index], **best = &first[tier_of(seed)];
    if (!*best || turn_of(seed) < turn_of(*best))
      *best = seed;
  }
  *tier = tier_of(seeds->all[0]);
  for (enum lf_tier each = 0; each < LF_TIERS; each++)
    if (first[each] && seeds->spent[each] < seeds->spent[*tier])
      *tier = each;
  for (enum lf_tier each = 0; each < LF_TIERS; each++) // an empty tier does not save up
    seeds->spent[each] = lf_max(seeds->spent[each], seeds->spent[*tier]);
  return first[*tier];
}

void lf_pursuit_seeds_free(struct lf_pursuit_seeds *seeds) {
  while (seeds->count)
    drop(seeds, 0);
  free((void *)seeds->all);
}
