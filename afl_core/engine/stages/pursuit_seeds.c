#include "pursuit_seeds.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_WITHOUT_RECORD = 160, CHARGED_PART = 4, REJECTED_FACTOR = 32 }; // guesses

static enum lf_tier tier_of(const struct lf_pursuit_seed *seed) {
  enum lf_tier tier = 0;
  while (tier < LF_TIERS && !seed->reasons[tier])
    tier++;
  return tier;
}

// Lower is sooner. Time is shared, with more for the cheap, and less for rejected text.
static double turn_of(const struct lf_pursuit_seed *seed) {
  const double cost = (double)seed->parent.cost;
  const double factor = seed->is_rejected ? REJECTED_FACTOR : 1;
  return ((double)seed->spent + LF_RUNS_PER_PICK * cost) * sqrt(cost) * factor;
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

static void replace(struct lf_record_holder *holder, struct lf_record_holder next) {
  if (holder->seed) {
    holder->seed->reasons[holder->tier]--;
    holder->seed->records--;
  }
  *holder = next;
  next.seed->reasons[next.tier]++;
  next.seed->records++;
}

// A value that has never changed may be a constant.
void lf_pursuit_seeds_hand_over(struct lf_pursuit_seeds *seeds, enum lf_extreme record,
                                struct lf_pursuit_seed *seed) {
  struct lf_record_holder *holder = &seeds->holders[record];
  const bool is_near = holder->seed && record < LF_EXTREME_DEPTH;
  replace(holder, (struct lf_record_holder){seed, is_near ? LF_TIER_NEAR : LF_TIER_FAR});
}

void lf_pursuit_seeds_succeed(struct lf_pursuit_seeds *seeds, struct lf_pursuit_seed *seed,
                              struct lf_pursuit_seed *heir) {
  heir->spent = seed->spent;
  for (struct lf_record_holder *holder = seeds->holders; seed->records; holder++)
    if (holder->seed == seed)
      replace(holder, (struct lf_record_holder){heir, holder->tier});
}

void lf_pursuit_seeds_refund(struct lf_pursuit_seeds *seeds, struct lf_pursuit_seed *seed,
                             struct lf_pursuit_seed *heir) {
  const uint64_t refund = seed->refundable - seed->refundable / CHARGED_PART;
  seed->refundable = 0;
  heir->spent -= lf_min(heir->spent, refund);
  seeds->spent[LF_TIER_NEAR] -= lf_min(seeds->spent[LF_TIER_NEAR], refund);
}

static void drop(struct lf_pursuit_seeds *seeds, uint32_t index) {
  struct lf_pursuit_seed *seed = seeds->all[index];
  for (unsigned record = 0; seed->records && record < LF_EXTREMES; record++)
    if (seeds->holders[record].seed == seed)
      seeds->holders[record].seed = NULL;
  seeds->bytes -= seed->parent.input.length;
  free(seed->parent.input.data);
  free(seed);
  seeds->all[index] = seeds->all[--seeds->count];
}

// Of the fullest tier, the one whose turn is furthest off. One that holds no record must be left.
static uint32_t least_worth(const struct lf_pursuit_seeds *seeds) {
  uint32_t counts[LF_TIERS] = {0}, last[LF_TIERS] = {0};
  for (uint32_t index = 0; index < seeds->count; index++) {
    const struct lf_pursuit_seed *seed = seeds->all[index];
    const enum lf_tier tier = tier_of(seed);
    if (!seed->records && (!counts[tier]++ || turn_of(seed) > turn_of(seeds->all[last[tier]])))
      last[tier] = index;
  }
  return last[counts[LF_TIER_FAR] > counts[LF_TIER_EDGES] ? LF_TIER_FAR : LF_TIER_EDGES];
}

static uint32_t longest(const struct lf_pursuit_seeds *seeds) {
  uint32_t found = 0;
  for (uint32_t index = 1; index < seeds->count; index++)
    if (seeds->all[index]->parent.input.length > seeds->all[found]->parent.input.length)
      found = index;
  return found;
}

// A record is hard to beat without the input that set it, so only its size can oust that.
void lf_pursuit_seeds_prune(struct lf_pursuit_seeds *seeds, uint64_t most_bytes) {
  uint32_t without_record = 0;
  for (uint32_t index = seeds->count; index-- > 0;) {
    if (tier_of(seeds->all[index]) == LF_TIERS)
      drop(seeds, index);
    else
      without_record += !seeds->all[index]->records;
  }
  for (; without_record > MOST_WITHOUT_RECORD; without_record--)
    drop(seeds, least_worth(seeds));
  while (seeds->count > 1 && seeds->bytes > most_bytes)
    drop(seeds, longest(seeds));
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
