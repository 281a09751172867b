// What the engine and the runtime inside the program say to each other.
//
//   engine ──spawns──► server ──forks──► worker
//
// The worker here is the process that runs the inputs, which AFL calls the child. It is none of the
// workers that -j starts.
//
// They share one `lf_channel` and two pipes. The server is the program, stopped before its
// constructors or, for a harness, perhaps after its initialisation. It writes a byte to LF_FD_REPLY
// when it is ready. Then, for each batch:
//
//   1. The engine fills `orders`, sets `replies.next` and writes a byte to LF_FD_ORDER.
//   2. The worker runs inputs from `next` on, recording a result for each.
//   3. It stops after the last input, or after one with news against `orders.seen` or
//      `orders.focus`, and writes a byte to LF_FD_REPLY. The maps then hold the coverage of input
//      `next - 1`.
//
// A worker that dies, overstays its time or cannot undo its run is replaced by the server, which
// records the result and lets the new worker go on with the batch. The fork executor is the case
// in which no run is undone.
//
// A batch with `orders.warm_up_number` set starts warm, if it can: after the program's set-up. For
// each new number the server has a child do the set-up that `orders.warm_up` describes, and that
// child forks the workers from then on. A batch with no inputs asks for nothing more than that.
//
// A batch with `orders.mutation.count` set is one run, in which a harness's own mutator makes that
// many inputs. Past its `count` of 1, `orders.inputs` then holds a partner and some tokens.
//
// While `orders.arguments` is set, runs that start cold have those in place of the process's.
//
// The program can write only to `replies`, and the engine trusts nothing in it.
#ifndef LEOFUZZ_PROTOCOL_H
#define LEOFUZZ_PROTOCOL_H

#include <stdatomic.h>

#include "results.h"

enum {
  LF_FD_CHANNEL = 200, // high, so that the program gets the descriptors it usually would
  LF_FD_ORDER,
  LF_FD_REPLY,
  LF_FD_SCRATCH, // the folder
  LF_FD_RUNTIME, // this and the next few are the runtime's own
};

enum {
  LF_LOG_ENTRIES = 1 << 14,
  LF_NAME_BYTES = 256,
  LF_WARM_UP_BYTES = 1 << 20,
  LF_ARGUMENT_BYTES = 1 << 21,
};

enum { LF_PARENT_INPUT, LF_PARTNER_INPUT, LF_FIRST_TOKEN_INPUT };

struct lf_mutation_order {
  uint32_t count, capacity, token_count;
  uint64_t random_seed;
};

struct lf_mutants {
  uint32_t count;
  uint32_t lengths[LF_BATCH_INPUTS];
  uint8_t bytes[LF_BATCH_BYTES]; // each has the order's capacity
};

struct lf_warm_up_order {
  uint64_t least_cost; // in fuel, of a set-up that is worth a snapshot; with 0 any is
  uint64_t time_limit_ns;
  uint32_t length;
  uint8_t input[LF_WARM_UP_BYTES]; // for a harness's first call
};

struct lf_arguments_order {
  bool is_set;
  uint32_t length;
  char words[LF_ARGUMENT_BYTES]; // those after argv[0], each with its 0
};

struct lf_orders {
  uint64_t memory_limit_bytes;
  bool input_is_stdin;
  char input_name[LF_NAME_BYTES]; // in the scratch folder

  bool in_process, hashes_paths;
  uint32_t warm_up_number; // 0 for a cold start
  uint64_t fuel;
  uint64_t time_limit_ns;
  uint32_t count;
  struct {
    uint32_t offset, length;
  } inputs[LF_BATCH_INPUTS];
  struct lf_mutation_order mutation;
  struct lf_warm_up_order warm_up;
  struct lf_arguments_order arguments;

  struct lf_focus focus;
  struct lf_maps seen[LF_ENDINGS]; // a bit for each hit-count bucket
  uint8_t bytes[LF_BATCH_BYTES];
};

struct lf_replies { // NOLINT(clang-analyzer-optin.performance.Padding): its maps start on pages
  uint32_t edge_count, probe_count;
  bool is_harness;
  bool has_mutator, has_crossover; // of a harness
  bool handles_faults;             // some run has set a handler for one
  uint64_t set_up_cost;            // that a warm start saves; 0 if there can be none

  bool busy; // with a batch
  uint32_t next;
  _Atomic uint64_t started_ns; // of the run in flight, else 0; whoever clears it ends the run
  struct lf_result pending;    // what the run in flight said as it ended
  struct lf_result of_child;   // a crash or a limit in a process that the run started
  struct lf_result results[LF_BATCH_INPUTS];
  char wanted_library[LF_NAME_BYTES]; // the server loads it for all later workers
  char refused_path[LF_NAME_BYTES];   // the first that the program was not allowed to write

  alignas(LF_PAGE_BYTES) struct lf_watched watched; // of the same run as the maps
  uint32_t comparison_count;
  struct lf_comparison comparisons[LF_LOG_ENTRIES];
  struct lf_mutants mutants;
  struct lf_maps maps;
  struct lf_maps of_set_up; // 1 where a warm run of a harness need not agree with a cold one
};

struct lf_channel {
  struct lf_orders orders;
  struct lf_replies replies;
};

#endif
