#include "warm_start.h"

#include "exec/executor.h"

// The least is some tens of microseconds, beyond what the larger snapshot costs. Guesses.
enum { LEAST_SET_UP_COST = 100000, COST_GROWTH = 2 };

// A harness may turn an input away before its set-up, so it gets further tries, ever more rarely.
bool lf_warm_start_is_due(struct lf_warm_start *start, const struct lf_server *server,
                          bool is_import, uint64_t cost) {
  if (start->set_up_cost || start->is_ruled_out || (is_import && start->has_timed_out))
    return false;
  if (is_import) {
    const uint64_t earlier = start->imports++;
    return server->is_harness ? (earlier & (earlier - 1)) == 0 : earlier == 0;
  }
  if (!server->is_harness || cost < lf_max(LEAST_SET_UP_COST, COST_GROWTH * start->tried_cost))
    return false;
  start->tried_cost = cost;
  return true;
}

enum lf_exec_status lf_warm_start_try(struct lf_warm_start *start, struct lf_batch *batch,
                                      struct lf_bytes input) {
  lf_server_order_warm_up(batch->server, input.data, input.length, LEAST_SET_UP_COST);
  batch->starts_warm = true;
  const uint64_t started_ns = lf_now_ns();
  const enum lf_exec_status status = lf_fork_executor.run(batch);
  start->has_timed_out |= lf_now_ns() - started_ns >= lf_server_warm_up_limit_ns(batch->server);
  start->set_up_cost = status == LF_EXEC_OK ? lf_server_set_up_cost(batch->server) : 0;
  lf_batch_clear(batch);
  return status;
}

void lf_warm_start_give_up(struct lf_warm_start *start, struct lf_allowance *usual) {
  lf_allowance_add(usual, start->set_up_cost);
  *start = (struct lf_warm_start){.is_ruled_out = true};
}
