// Starts a program and has it run batches: the engine's side of protocol.h.
#ifndef LEOFUZZ_EXECUTOR_H
#define LEOFUZZ_EXECUTOR_H

#include <sys/types.h>

#include "api.h"
#include "protocol.h"

enum lf_executor_status {
  LF_EXECUTOR_OK,
  LF_EXECUTOR_PAST_DEADLINE,
  LF_EXECUTOR_STOPPED,
  LF_EXECUTOR_FAILED
};

struct lf_executor {
  const struct lf_settings *settings;
  const struct lf_program *program;
  struct lf_channel *channel; // NULL until opened
  int channel_fd, order_fd, reply_fd;
  int order_reader_fd; // held open, so that writing to a dead server raises no SIGPIPE
  pid_t server;        // 0 after a deadline, until the next run
  const uint64_t *deadline_ns;
  unsigned failures; // in a row
  uint32_t edge_count, probe_count;
  bool has_mutator, has_crossover;
  char error[256];
};

enum lf_executor_status lf_executor_open(struct lf_executor *executor,
                                         const struct lf_settings *settings,
                                         const struct lf_program *program,
                                         const uint64_t *deadline_ns);
void lf_executor_close(struct lf_executor *executor);

// A batch is written in place: ask for room, fill it, and add it with its final length.
// Room is NULL when the batch is full.
void lf_executor_clear(struct lf_executor *executor);
uint8_t *lf_executor_room(struct lf_executor *executor, uint32_t most_bytes);
void lf_executor_add(struct lf_executor *executor, uint32_t length);

// Runs the batch from input `*next`, and advances that past those that ran. The maps hold the
// feedback of the last of them; the others had no news.
enum lf_executor_status lf_executor_run(struct lf_executor *executor, uint32_t *next);

#endif
