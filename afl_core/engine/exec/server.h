// The program's fork server, as the engine sees it: our side of protocol.h.
#ifndef LEOFUZZ_SERVER_H
#define LEOFUZZ_SERVER_H

#include <sys/types.h>

#include "api.h"
#include "results.h"

enum lf_exec_status { LF_EXEC_OK, LF_EXEC_PAST_DEADLINE, LF_EXEC_STOPPED, LF_EXEC_FAILED };

struct lf_server {
  // The caller's to set.
  const struct lf_settings *settings;
  const struct lf_program *program;
  uint64_t deadline_ns;

  // Known once it is open. The pointers are into shared memory.
  uint32_t edge_count, probe_count;
  bool is_harness, has_mutator, has_crossover;
  const struct lf_maps *maps;       // of the last run
  const struct lf_watched *watched; // likewise
  const struct lf_maps *of_set_up;  // where a warm run need not agree with a cold one
  struct lf_maps *seen;   // one for each lf_ending; a run with news against it interrupts its batch
  struct lf_focus *focus; // likewise
  char error[256];        // after LF_EXEC_FAILED

  // This layer's own.
  struct lf_channel *channel;
  int channel_fd, order_fd, reply_fd;
  int order_reader_fd;     // held open, so that writing to a dead server raises no SIGPIPE
  pid_t pid;               // 0 after a deadline, until the next run
  uint32_t warm_up_number; // 0 until one is ordered
  unsigned failures;       // in a row
};

enum lf_exec_status lf_server_open(struct lf_server *server);
void lf_server_close(struct lf_server *server);

static inline bool lf_server_is_open(const struct lf_server *server) { return server->channel; }

// For the executors. Runs the channel's inputs from `*next` on, and advances that.
enum lf_exec_status lf_server_run(struct lf_server *server, uint32_t *next);

// For the batches that start warm from now on: see `struct lf_warm_up_order`.
void lf_server_order_warm_up(struct lf_server *server, const uint8_t *input, uint32_t length,
                             uint64_t least_cost);
// The same warm-up for another server of the program, whatever it costs there.
void lf_server_copy_warm_up(struct lf_server *server, const struct lf_server *model);
uint64_t lf_server_warm_up_limit_ns(const struct lf_server *server);
// What a warm start saves, in fuel, or 0. Known after the first batch that asks for one.
uint64_t lf_server_set_up_cost(const struct lf_server *server);

// For all later runs: see `struct lf_arguments_order`. False if they are too long.
bool lf_server_set_arguments(struct lf_server *server, const char *words, uint32_t length);

// The last run's, if the program logs them.
const struct lf_comparison *lf_server_comparisons(const struct lf_server *server, uint32_t *count);
// Copies the first path that the program was not allowed to write, or an empty text.
void lf_server_refused_path(const struct lf_server *server, char *path, size_t size);

#endif
