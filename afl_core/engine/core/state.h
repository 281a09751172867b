// What the campaign knows. Every layer may use it.
#ifndef LEOFUZZ_STATE_H
#define LEOFUZZ_STATE_H

#include "corpus.h"
#include "events.h"
#include "support.h"

struct lf_state {
  struct lf_settings settings;
  struct lf_stats stats;
  struct lf_random random;
  struct lf_coverage coverage;
  struct lf_corpus corpus;
  struct lf_dictionary dictionaries[LF_DICTIONARIES];
  struct lf_events events;
};

void lf_state_init(struct lf_state *state, const struct lf_settings *settings);
// Once the program has started. `maps` needs only its maps and their sizes.
void lf_state_set_maps(struct lf_state *state, struct lf_coverage maps);
// Brings the counts of edges and seeds in `stats` up to date.
void lf_state_update_stats(struct lf_state *state);
void lf_state_free(struct lf_state *state);

#endif
