#include "share.h"

#include <math.h>

static const double MEMORY_FUEL = 2e10; // a guess

static double rate_of(struct lf_yield yield) { return (yield.seeds + 1) / (yield.fuel + 1); }

static void add_yield(struct lf_yield *total, struct lf_yield yield) {
  const double kept = exp(-yield.fuel / MEMORY_FUEL);
  *total = (struct lf_yield){kept * total->seeds + yield.seeds, kept * total->fuel + yield.fuel};
}

void lf_share_note(struct lf_share *share, struct lf_share_rule rule, bool is_own,
                   struct lf_yield yield) {
  add_yield(is_own ? &share->own : &share->of_bytes, yield);
  const double own = rule.bias * rate_of(share->own), bytes = rate_of(share->of_bytes);
  const double part = fmin(fmax(own / (own + bytes), rule.least), 1 - rule.least);
  share->credit += (part - is_own) * yield.fuel;
}
