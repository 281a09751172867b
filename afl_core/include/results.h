// What a run yields: how it ended, its maps, its watched values and its comparisons.
#ifndef LEOFUZZ_RESULTS_H
#define LEOFUZZ_RESULTS_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

enum {
  LF_PAGE_BYTES = 4096,
  LF_MAP_BYTES = 1 << 24, // shared memory is sparse: only what a program uses costs memory
  LF_BATCH_INPUTS = 128,
  LF_BATCH_BYTES = 1 << 27,
  LF_OPERAND_BYTES = 32,
};

#define LF_NO_PROBE UINT32_MAX

enum lf_outcome {
  LF_NO_OUTCOME,
  LF_EXITED,
  LF_CRASHED,
  LF_OUT_OF_FUEL,
  LF_OUT_OF_TIME,
  LF_OUT_OF_MEMORY,
  LF_REJECTED, // a harness returned -1
};

// Runs are compared only with runs that ended the same way.
enum lf_ending { LF_ENDED_WELL, LF_ENDED_REJECTED, LF_ENDED_IN_CRASH, LF_ENDED_EARLY, LF_ENDINGS };

static inline enum lf_ending lf_ending_of(uint32_t outcome) {
  if (outcome == LF_EXITED)
    return LF_ENDED_WELL;
  if (outcome == LF_REJECTED)
    return LF_ENDED_REJECTED;
  return outcome == LF_CRASHED ? LF_ENDED_IN_CRASH : LF_ENDED_EARLY;
}

static inline bool lf_ran_to_end(uint32_t outcome) {
  return outcome == LF_EXITED || outcome == LF_REJECTED;
}

// Why a run could not be undone.
enum lf_reset_failure {
  LF_RESET_OK,
  LF_RESET_FAILED_THREADS,
  LF_RESET_FAILED_FORK,
  LF_RESET_FAILED_LIBRARY,
  LF_RESET_FAILED_PROCESS,
  LF_RESET_FAILURES
};

#define LF_STACK_OVERFLOW (UINT64_C(0x57ac0f10) << 32) // the upper half of such a signature

struct lf_result {
  uint32_t outcome;
  uint32_t reset_failure;
  uint64_t cost;      // in fuel
  uint64_t signature; // of a crash, or a harness's exit: the same for one place and callers
  uint64_t excess;    // likewise, of the first allocation that met the memory limit; else 0
  uint64_t path;      // a hash of its edges' buckets, if one was asked for
  uint64_t detail;    // of a crash: tells most apart that differ in outer frames or in their kind
  uint32_t passed_focus;
  uint32_t exit_status;
  uint32_t ends_process; // its crash could not be undone
};

// What is watched beside a step's own values. These are bits, so that each can be ablated.
enum lf_signal { LF_WATCHES_SLICE = 1, LF_WATCHES_OBJECTS = 2, LF_WATCHES_CONTEXT = 4 };

enum { LF_LINE_SLOTS = 256, LF_SLICE_SLOTS = 64 };

// The extremes of a run. A value has two, one for each direction, and values may share them.
enum lf_extreme {         // NOLINT(cert-int09-c): the slots lie between its values
  LF_EXTREME_OF_LINE = 0, // the values of a target's line, or of the guards after a step
  LF_EXTREME_MOVE_BEFORE_USE = 2 * LF_LINE_SLOTS,
  LF_EXTREME_MOVE_AFTER_USE,
  LF_EXTREME_OBJECT_STAGE,
  LF_EXTREME_REPORTED_FRAMES,
  LF_EXTREME_DEPTH, // this and those after it say less about the bug than those before
  LF_EXTREME_ARRIVALS,
  LF_EXTREME_OF_SLICE,
  LF_EXTREMES = LF_EXTREME_OF_SLICE + 2 * LF_SLICE_SLOTS,
};

enum { LF_FEATURES = 4096 };

// What a run did that matters to the pursued step: see runtime/hooks/watch.c.
struct lf_watched {
  uint8_t features[LF_FEATURES]; // by a hash of what was seen; not 0 if it was
  int64_t extremes[LF_EXTREMES]; // higher is further
};

// The step that is being pursued, and what the runs that passed it have shown.
struct lf_focus {
  struct lf_watched records;
  uint32_t probe; // or LF_NO_PROBE
  uint32_t signals;
  alignas(LF_PAGE_BYTES) uint8_t seen[LF_MAP_BYTES]; // edges
};

enum { LF_PROBE_LOOPING = 2 }; // a probe that a run still passed as its whole time ran out; else 1

struct lf_maps {
  alignas(LF_PAGE_BYTES) uint8_t edges[LF_MAP_BYTES];
  uint8_t probes[LF_MAP_BYTES];
};

enum lf_comparison_flags {
  LF_COMPARES_BYTES = 1,    // otherwise little-endian integers
  LF_COMPARES_CONSTANT = 2, // `right` cannot have come from the input
  LF_COMPARES_ORDER = 4,    // less or greater
  LF_COMPARES_STRINGS = 8,
  LF_COMPARES_KEY = 16,    // `right` is one of the keys among which `left` is looked up
  LF_DECLARES_OPTION = 32, // no comparison: `left` is an option, and `right` getopt's has_arg
};

struct lf_operand {
  uint8_t length;
  uint8_t bytes[LF_OPERAND_BYTES];
};

struct lf_comparison {
  uint32_t site;
  uint32_t block;
  uint32_t turn; // tells one site's entries apart, the same way in runs with the same path
  uint8_t flags;
  struct lf_operand left, right;
};

#endif
