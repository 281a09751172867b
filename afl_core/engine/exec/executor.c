#include "executor.h"

#include "protocol.h"

static enum lf_exec_status send(struct lf_batch *batch, bool in_process) {
  struct lf_orders *orders = &batch->server->channel->orders;
  orders->in_process = in_process;
  orders->hashes_paths = batch->hashes_paths;
  orders->warm_up_number = batch->starts_warm ? batch->server->warm_up_number : 0;
  orders->fuel = batch->fuel;
  orders->time_limit_ns = batch->time_limit_ns;
  orders->count = batch->count;
  return lf_server_run(batch->server, &batch->done);
}

static enum lf_exec_status run_in_process(struct lf_batch *batch) { return send(batch, true); }
static enum lf_exec_status run_forked(struct lf_batch *batch) { return send(batch, false); }

const struct lf_executor lf_in_process_executor = {run_in_process};
const struct lf_executor lf_fork_executor = {run_forked};
