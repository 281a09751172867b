// Shares fuel between a kind of mutators and those for plain bytes, by what each has lately found.
#ifndef LEOFUZZ_SHARE_H
#define LEOFUZZ_SHARE_H

#include <stdbool.h>

struct lf_yield {
  double seeds, fuel;
};

struct lf_share {
  struct lf_yield of_bytes, own;
  double credit; // in fuel
};

// Its own seeds count `bias` times, and neither side gets less than `least`.
struct lf_share_rule {
  double bias, least;
};

static inline bool lf_share_is_due(const struct lf_share *share) { return share->credit >= 0; }
// For each batch that either side could have made.
void lf_share_note(struct lf_share *share, struct lf_share_rule rule, bool is_own,
                   struct lf_yield yield);

#endif
