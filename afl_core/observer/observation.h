// What the pass's job `observe`, this runtime and leofuzz/_explain share. Python reads it with
// cffi.
//
// The pass lists the program's marks, sites and names in three sections. `leofuzz explain` makes a
// file, and names it to the program in LEOFUZZ_OBSERVATIONS. Its parts start at whole pages:
//
//   lf_observer_header | a byte for each mark | a byte for each site | lf_observation for each site
//
// A run sets the bytes of the marks that it passes. The sites' bytes say which accesses and
// divisions to measure. Observations add up over runs, and each keeps its nearest pass.
//
// Every integer and pointer carries a label, which says where it has come from:
//
//   bits 0-15   lf_source   bits 16-39   the site that made it   bits 40-63   its steps since then
#ifndef LEOFUZZ_OBSERVATION_H
#define LEOFUZZ_OBSERVATION_H

#include <stdint.h>

// NOLINTBEGIN(performance-enum-size): this is C
enum lf_observer_bound {
  LF_ORIGIN_SHIFT = 16,
  LF_ORIGIN_MASK = 0xffffff,
  LF_STEPS_SHIFT = 40,
  LF_NUMBERED_ARGUMENTS = 13, // bit 0 of a label is argv[1]
  LF_LABELLED_PARAMETERS = 5,
  LF_OBSERVER_PAGE_BYTES = 4096,
};

enum lf_source {
  LF_SOURCE_ARGUMENTS = 0x2000, // any of them, or their number
  LF_SOURCE_ENVIRONMENT = 0x4000,
  LF_SOURCE_ALL = 0x7fff,
  LF_SOURCE_ALTERED = 0x8000, // no source: it is the origin's value combined with a constant
};

enum lf_kind {
  LF_KIND_NONE,
  LF_KIND_STORE,      // of variables[0]; a copy reads variables[1]
  LF_KIND_CALL,       // `callee` is a library's; names[0] is what getenv is asked for
  LF_KIND_FUNCTION,   // names the function with the entry block `constant`, or a table with it
  LF_KIND_COMPARISON, // of two integers or pointers
  LF_KIND_BYTES,      // strcmp and its kin
  LF_KIND_SWITCH,     // its `size` cases follow it
  LF_KIND_CASE,       // of `constant`, which leads to the block `size`
  LF_KIND_DIVISION,
  LF_KIND_POINTER, // an access of `size` bytes, or with 0 an argument of a library's function
  LF_KIND_INDEX,   // into elements of `size` bytes; `count` is the array's declared length, or 0
  LF_KIND_LENGTH,  // memcpy and its kin
  LF_KIND_STRING,  // that strcpy or its kin has just written
  LF_KIND_PRINTED, // a string that is given for a format's %s
  LF_KIND_ELEMENT, // an address that is made from an index, for later use
};

enum lf_relation { LF_IS_EQ, LF_IS_NE, LF_IS_LT, LF_IS_LE, LF_IS_GT, LF_IS_GE };

enum lf_trait {
  LF_TRAIT_SIGNED = 1,
  LF_TRAIT_POINTERS = 2,
  LF_TRAIT_CHARACTER = 4,
  LF_TRAIT_CONSTANT = 8,   // the stored value, or the second operand
  LF_TRAIT_DECIDES = 16,   // its block's branch
  LF_TRAIT_STEP = 32,      // the store adds `constant` to a value
  LF_TRAIT_LOCAL = 64,     // the store is to a local whose address is not taken
  LF_TRAIT_PURE = 128,     // the call's result depends on its arguments alone
  LF_TRAIT_TEXT = 256,     // the bytes end at a zero
  LF_TRAIT_ALTERED = 512,  // the first operand is a variable combined with a constant
  LF_TRAIT_ESCAPES = 1024, // it is a variable that more than its own stores may write
  LF_TRAIT_RELAYS = 2048,  // the store passes on a pointer, or a local's value
};

enum lf_outcome { LF_SEEN_FALSE = 1, LF_SEEN_TRUE = 2 }; // of an access, true is a bad one
// NOLINTEND(performance-enum-size)

// Where a block, or a further line of it, begins.
struct lf_mark {
  uint32_t block, file, line;
};

// The first is blank. A name is an offset in its section, and a variable a number; 0 is none.
struct lf_observed_site {
  int64_t constant;
  uint32_t mark; // the last before it
  uint32_t file, line;
  uint32_t size, count;
  uint32_t variables[2]; // of its operands; of an access, its pointer and its index or length
  uint32_t names[2];
  uint32_t callee; // a name
  uint32_t kind, relation, traits;
  uint32_t sources; // of a call's result
};

struct lf_blame {
  uint32_t store; // whose pointer or index was bad already, or 0
  uint32_t is_index;
  uint64_t array; // tells the arrays of bad indices apart
};

struct lf_observation {
  uint64_t passes;
  uint64_t distance; // of an access, the bytes left after it; all ones if that is not known
  int64_t values[2]; // of an index or a length, that and its bound; of bytes, their lengths
  uint64_t labels[2];
  int64_t lowest, highest; // of values[0], or the index, length or room, over all passes
  uint32_t run;
  uint32_t outcomes;
  uint32_t moved_by;    // the site of a realloc that an accessed block has come from
  uint8_t texts[2][32]; // of a switch, a bit for each small value that it has had
  struct lf_blame blame;
};

struct lf_observer_header {
  // From Python.
  uint32_t run;
  uint32_t blames; // 1: a value's origin stays through constant steps, to find the next
  // From the program.
  struct lf_blame blame; // for its latest bad access
};

#endif
