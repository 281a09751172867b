// What the pass, the tracing runtime and the solver share. Python reads this file with cffi.
//
// The solver makes a file in memory, and names it to the program in LEOFUZZ_TRACE_FD:
//
//   lf_trace_header | lf_record[capacity] | lf_line[line_count] | the input
//
// The program maps it and appends records, so they outlast a crash. A term is known by its record's
// index, which the traced code carries beside each value as its label; 0 labels a concrete value.
#ifndef LEOFUZZ_TRACE_FORMAT_H
#define LEOFUZZ_TRACE_FORMAT_H

#include <stdint.h>

// NOLINTBEGIN(performance-enum-size): this is C
enum lf_bound { LF_MOST_BITS = 128, LF_MOST_ARGUMENTS = 16 };

enum lf_op {
  LF_OP_NONE,

  // Terms. They mean what SMT-LIB's do; a truth value has one bit.
  LF_OP_CONSTANT,
  LF_OP_INPUT,   // the byte at offset `detail`
  LF_OP_EXTRACT, // from bit `detail` of a
  LF_OP_ZEXT,
  LF_OP_SEXT,
  LF_OP_CONCAT, // a above b
  LF_OP_SELECT, // a ? b : c
  LF_OP_ADD,
  LF_OP_SUB,
  LF_OP_MUL,
  LF_OP_UDIV,
  LF_OP_SDIV,
  LF_OP_UREM,
  LF_OP_SREM,
  LF_OP_SHL,
  LF_OP_LSHR,
  LF_OP_ASHR,
  LF_OP_AND,
  LF_OP_OR,
  LF_OP_XOR,
  LF_OP_EQ,
  LF_OP_NE,
  LF_OP_ULT,
  LF_OP_ULE,
  LF_OP_SLT,
  LF_OP_SLE,
  LF_OP_UMUL_OVERFLOW,
  LF_OP_SMUL_OVERFLOW,

  // Events: a is a condition, b the site, c the number of this pass of it, and `detail` its block.
  LF_OP_TAKEN,  // a held, so the branch took side `low`
  LF_OP_OPTION, // had a held, it would have taken side `low`
  LF_OP_PIN,    // a says that an address or a length is as it was, which the trace relies on
  LF_OP_HAZARD, // had a held, the lf_hazard `low` would have come true

  // Operations of the program that the runtime writes as several terms.
  LF_OP_UADD_OVERFLOW,
  LF_OP_SADD_OVERFLOW,
  LF_OP_USUB_OVERFLOW,
  LF_OP_SSUB_OVERFLOW,
  LF_OP_UADD_SATURATE,
  LF_OP_SADD_SATURATE,
  LF_OP_USUB_SATURATE,
  LF_OP_SSUB_SATURATE,
  LF_OP_UMIN,
  LF_OP_UMAX,
  LF_OP_SMIN,
  LF_OP_SMAX,
  LF_OP_ABS,
  LF_OP_BSWAP,
  LF_OP_BITREVERSE,
  LF_OP_CTPOP,
  LF_OP_CTLZ,
  LF_OP_CTTZ,
  LF_OP_FSHL,
  LF_OP_FSHR,
};

enum lf_hazard {
  LF_HAZARD_ZERO_DIVISOR,
  LF_HAZARD_JUST_OUTSIDE, // an access that starts in its object or the sanitizer's red zones
  LF_HAZARD_OUTSIDE,
  LF_HAZARD_OVERFLOW,
};

enum lf_site_flag { LF_SITE_SIGNED = 1, LF_SITE_POINTERS = 2 };
// NOLINTEND(performance-enum-size)

struct lf_record {
  uint16_t op;
  uint16_t bits; // 0 for an event
  uint32_t a, b, c;
  uint64_t detail;
  uint64_t low, high; // a term's value in this run
};

struct lf_line {
  uint32_t file, line;
};

struct lf_trace_header {
  // From the solver.
  uint64_t input_device, input_inode, input_size;
  uint64_t memory_limit; // in bytes; 0 for none
  uint64_t capacity;
  uint64_t most_unmodelled; // the run ends when it has this many, as when the trace is full
  uint64_t line_count;      // of targets, where hazards are recorded
  // From the program.
  uint64_t used; // records; the first stays blank
  uint64_t unmodelled;
  uint64_t stale;
};

// The pass lists these as leofuzz_trace_sites, one for each traced instruction. The first is blank.
struct lf_site {
  uint32_t block;
  struct lf_line lines[2]; // its own, and that of the outermost call that it was inlined into
  uint8_t op, flags;
  uint8_t bits, result_bits;
};

// Carries labels across calls; each thread has one. `callee` and `returner` say whom the labels
// are meant for, so code without tracing in between makes them concrete.
struct lf_calls {
  uint64_t callee;
  uint64_t count;
  uint64_t arguments[LF_MOST_ARGUMENTS]; // for one passed by value in memory, its address
  uint64_t returner;
  uint64_t result;  // of a pair, the second label is in the upper half
  uint64_t site;    // of the latest call, until it returns
  uint64_t high[3]; // the upper halves of an operation's operands, if they have over 64 bits
};

#endif
