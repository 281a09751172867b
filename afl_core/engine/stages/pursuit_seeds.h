// The seeds of one pursuit: which are kept, and whose turn it is.
#ifndef LEOFUZZ_PURSUIT_SEEDS_H
#define LEOFUZZ_PURSUIT_SEEDS_H

#include "havoc.h"

// What a seed is kept for. The tiers share the time equally, so a flood of one starves no other.
enum lf_tier {
  LF_TIER_NEAR,  // a beaten record for the step's own values, its objects or its report's frames
  LF_TIER_FAR,   // any other record, or a new feature
  LF_TIER_EDGES, // a new edge, or a new crash
  LF_TIERS       // nothing any more
};

struct lf_pursuit_seed {
  struct lf_parent parent;
  uint64_t spent;             // fuel, with what it has inherited
  uint64_t refundable;        // of that, its own since it last led to a record
  uint32_t reasons[LF_TIERS]; // how many of each tier's it has
  uint32_t records;           // that it holds
  uint32_t trimmed_length;    // of the last in its line that was trimmed, or 0
  bool is_rejected;           // by the parser of a program that reads text
};

struct lf_pursuit_seeds {
  struct lf_pursuit_seed **all;
  uint32_t count;
  uint64_t bytes;
  struct lf_record_holder {
    struct lf_pursuit_seed *seed;
    enum lf_tier tier;
  } holders[LF_EXTREMES];
  uint64_t spent[LF_TIERS];
};

// With a copy of the input, and no reason yet.
struct lf_pursuit_seed *lf_pursuit_seeds_add(struct lf_pursuit_seeds *seeds,
                                             const struct lf_run *run);
void lf_pursuit_seeds_hand_over(struct lf_pursuit_seeds *seeds, enum lf_extreme record,
                                struct lf_pursuit_seed *seed);
// The heir takes over all of the seed's records, and its place in line.
void lf_pursuit_seeds_succeed(struct lf_pursuit_seeds *seeds, struct lf_pursuit_seed *seed,
                              struct lf_pursuit_seed *heir);
// `heir` was made from `seed`, and has come nearer to a bound. Such work is charged only in part.
void lf_pursuit_seeds_refund(struct lf_pursuit_seeds *seeds, struct lf_pursuit_seed *seed,
                             struct lf_pursuit_seed *heir);
// Until then, every seed stays at its address.
void lf_pursuit_seeds_prune(struct lf_pursuit_seeds *seeds, uint64_t most_bytes);
// There must be one. `tier` is to be charged with what it spends.
struct lf_pursuit_seed *lf_pursuit_seeds_next(struct lf_pursuit_seeds *seeds, enum lf_tier *tier);
void lf_pursuit_seeds_free(struct lf_pursuit_seeds *seeds);

enum { LF_RUNS_PER_PICK = 32 }; // a guess

#endif
