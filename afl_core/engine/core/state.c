#include "state.h"

#include <stdlib.h>

void lf_state_init(struct lf_state *state, const struct lf_settings *settings) {
  *state = (struct lf_state){.settings = *settings,
                             .stats.in_process = settings->executor != LF_EXECUTOR_FORK,
                             .random.counter = lf_mix(0, settings->random_seed)};
}

void lf_state_set_maps(struct lf_state *state, struct lf_coverage maps) {
  state->stats.edge_count = maps.edge_count;
  state->stats.probe_count = maps.probe_count;
  state->coverage = maps;
  state->coverage.unstable = lf_zeroed(maps.edge_count);
  state->corpus.best = (struct lf_entry **)lf_zeroed(maps.edge_count * sizeof(void *));
}

void lf_state_update_stats(struct lf_state *state) {
  state->stats.edges_found = state->coverage.edges_found;
  state->stats.edges_unstable = state->coverage.edges_unstable;
  state->stats.seed_count = state->corpus.count;
  state->stats.favoured_count = state->corpus.favoured_count;
}

void lf_state_free(struct lf_state *state) {
  for (int source = 0; source < LF_DICTIONARIES; source++) {
    for (uint32_t index = 0; index < state->dictionaries[source].count; index++)
      free(state->dictionaries[source].tokens[index].data);
    free(state->dictionaries[source].tokens);
  }
  lf_events_free(&state->events);
  lf_corpus_free(&state->corpus);
  free(state->coverage.unstable);
}
