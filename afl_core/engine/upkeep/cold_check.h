// Holds warm runs against cold ones, and gives up the warm start if it changes what an input does.
#ifndef LEOFUZZ_COLD_CHECK_H
#define LEOFUZZ_COLD_CHECK_H

#include "run/runner.h"

struct lf_cold_check {
  uint64_t spent;          // in fuel
  uint64_t checked_events; // since the engine's start
  uint32_t known_seeds, turn;
  uint32_t *waiting, waiting_count; // seeds that have had no check
  struct {
    bool is_target;
    bool is_told; // some event has had it
  } *probes;
};

void lf_cold_check_init(struct lf_cold_check *check, uint32_t probe_count);
// Also tries for a warm start with the new seeds that suggest one.
void lf_cold_check_if_due(struct lf_cold_check *check, struct lf_runner *runner);
void lf_cold_check_free(struct lf_cold_check *check);

#endif
