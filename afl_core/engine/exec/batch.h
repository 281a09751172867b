// Inputs that are run in one exchange with the server. They are written straight into its shared
// memory, so a server has one batch at a time.
#ifndef LEOFUZZ_BATCH_H
#define LEOFUZZ_BATCH_H

#include "mutators.h"
#include "server.h"

struct lf_batch {
  struct lf_server *server;
  uint64_t fuel, time_limit_ns; // for each run
  bool hashes_paths;
  bool starts_warm;     // after the warm-up that its server was last ordered, if that has worked
  uint32_t count, done; // inputs, and how many of them have run
};

void lf_batch_clear(struct lf_batch *batch);
// Ask for room, fill it, and add it with its final length. Room is NULL when the batch is full.
uint8_t *lf_batch_room(const struct lf_batch *batch, uint32_t most_bytes);
void lf_batch_add(struct lf_batch *batch, uint32_t length);
// Both at once. False if the batch is full.
bool lf_batch_add_copy(struct lf_batch *batch, struct lf_bytes input);

struct lf_bytes lf_batch_input(const struct lf_batch *batch, uint32_t index);
// Of an input that has run. Valid until the next batch runs.
struct lf_result lf_batch_result(const struct lf_batch *batch, uint32_t index);

// Turns a batch of a parent, a partner and any tokens into one run of the harness's own mutator,
// which makes up to `count` mutants of at most `capacity` bytes.
void lf_batch_order_mutants(struct lf_batch *batch, uint32_t count, uint32_t capacity,
                            uint64_t random_seed);
// What that run made. The mutants outlast lf_batch_clear, but their count does not.
uint32_t lf_batch_mutant_count(const struct lf_batch *batch);
struct lf_bytes lf_batch_mutant(const struct lf_batch *batch, uint32_t index);

#endif
