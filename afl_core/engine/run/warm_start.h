// Whether runs start warm: from a snapshot that is taken after the program's set-up.
#ifndef LEOFUZZ_WARM_START_H
#define LEOFUZZ_WARM_START_H

#include "allowance.h"
#include "exec/batch.h"

struct lf_warm_start {
  uint64_t set_up_cost; // in fuel; 0 while runs start cold
  bool is_ruled_out;
  bool has_timed_out; // from then on, only inputs that are known to end are tried
  uint64_t imports, tried_cost;
};

// Whether to try with an input that has this cost, or with an import that has not run yet.
bool lf_warm_start_is_due(struct lf_warm_start *start, const struct lf_server *server,
                          bool is_import, uint64_t cost);
// Has the batch's server do the set-up. A harness is called with this input for it.
enum lf_exec_status lf_warm_start_try(struct lf_warm_start *start, struct lf_batch *batch,
                                      struct lf_bytes input);
// For good. `usual` grows by what each run must now do as well.
void lf_warm_start_give_up(struct lf_warm_start *start, struct lf_allowance *usual);

#endif
