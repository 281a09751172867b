// The tracing runtime's parts.
//
// Every term holds its value in this run, and each use compares that with the program's own value.
// So a label that is stale or damaged makes a value concrete, and does no other harm. For the same
// reason threads need no locks.
#ifndef LEOFUZZ_TRACER_H
#define LEOFUZZ_TRACER_H

#include "basics.h"
#include "std_strings.h"
#include "trace_format.h"

#include <stdbool.h>

typedef unsigned __int128 lf_wide;
typedef uint32_t lf_term;  // a record's index, which may be a constant's
typedef uint64_t lf_label; // as traced code carries it: a term that is no constant, or 0

// start.c
struct lf_site_state {
  uint32_t uses;     // that made terms
  uint32_t passes;   // of a branch on input
  uint32_t sides[2]; // the same, by outcome
  uint32_t checks;   // for hazards
  uint32_t lookups;  // in a table
  enum { LF_UNDECIDED, LF_WATCHED, LF_UNWATCHED } watch;
};

extern struct lf_trace {
  struct lf_trace_header *header;
  struct lf_trace_header given; // a copy, from before the program could write to it
  struct lf_record *records;
  const struct lf_line *lines;
  const uint8_t *input;
  struct lf_site_state *states;
  uint64_t *zero_bits; // by term: those of its lower 64 that no input sets
  uint8_t *claimed;    // by term: whether an event already says that it holds
} lf_trace;

extern const struct lf_site leofuzz_trace_sites[];
extern const uint32_t leofuzz_trace_sites_count;

void *lf_map(size_t size);                         // zeroed; ends the run if there is no memory
lf_term lf_append(const struct lf_record *record); // ends the run if the trace is full
void leofuzz_trace_unmodelled(void);
// Counts a use. True if the site has had its share of a trace that is filling up.
bool lf_is_hot(uint64_t site);

// index.c
lf_term lf_intern(const struct lf_record *record);

// terms.c
static inline const struct lf_record *lf_record_of(lf_label term) {
  return &lf_trace.records[term < lf_trace.given.capacity ? term : 0];
}
static inline unsigned lf_bits(lf_term term) { return lf_record_of(term)->bits; }
static inline lf_wide lf_value(lf_term term) {
  return (lf_wide)lf_record_of(term)->high << 64 | lf_record_of(term)->low;
}
static inline bool lf_is_constant(lf_term term) { return lf_record_of(term)->op <= LF_OP_CONSTANT; }
static inline lf_label lf_label_of(lf_term term) { return lf_is_constant(term) ? 0 : term; }
static inline lf_wide lf_ones(unsigned bits) {
  return bits >= LF_MOST_BITS ? ~(lf_wide)0 : ((lf_wide)1 << bits) - 1;
}

lf_term lf_constant(lf_wide value, unsigned bits);
lf_term lf_input(uint64_t offset);
lf_term lf_operand(lf_label label, lf_wide value,
                   unsigned bits); // a constant if the label is stale
lf_term lf_binary(enum lf_op op, lf_term a, lf_term b);
lf_term lf_with(enum lf_op op, lf_term a, lf_wide constant);
lf_term lf_not(lf_term condition);
lf_term lf_extract(lf_term a, unsigned low, unsigned bits);
lf_term lf_resize(enum lf_op extension, lf_term a, unsigned bits);
lf_term lf_select(lf_term condition, lf_term a, lf_term b);
lf_label lf_product(lf_label a_label, uint64_t a, lf_label b_label, uint64_t b);

// known_bits.c
void lf_note_known_bits(lf_term term);
// 0 if it knows nothing simpler. `value` is the operation's in this run.
lf_term lf_simpler_by_bits(enum lf_op op, lf_term a, lf_term b, lf_wide value);

// values.c
lf_wide lf_sign_extend(lf_wide value, unsigned bits);
lf_wide lf_evaluate(enum lf_op op, lf_wide a, lf_wide b, unsigned bits);

// composites.c: any operation of one to three operands.
lf_term lf_compose(enum lf_op op, lf_term a, lf_term b, lf_term c);

// events.c
bool lf_is_due(uint32_t count); // exponential back-off: the first few, then powers of two
void lf_event(enum lf_op op, lf_term condition, uint64_t site, uint32_t pass, uint64_t outcome);
void lf_branch(uint64_t site, lf_term condition);
void lf_assume(enum lf_op op, uint64_t site, lf_term condition); // TAKEN or PIN, with no option
void lf_pin(uint64_t site, lf_label label, uint64_t value);

// hazards.c: each does nothing unless the site, or the call that led to it, is on a target's line.
bool lf_is_watched(uint64_t site);
void lf_check_operation(uint64_t site, lf_term a, lf_term b);
void lf_check_size(uint64_t site, lf_label label, uint64_t size);
void lf_check_access(uint64_t site, const void *address, lf_label address_label, uint64_t length,
                     lf_label length_label);

// shadow.c: a cell for each byte of memory says which term's byte, or input byte, it holds.
void lf_shadow_clear(const void *address, size_t size);
void lf_shadow_move(const void *to, const void *from, size_t size);
void lf_shadow_store(const void *address, size_t size, lf_label label);
void lf_shadow_input(const void *address, size_t size, uint64_t offset);
bool lf_shadow_is_clear(const void *address, size_t size);
lf_term lf_shadow_load(const void *address, size_t size); // of at most 16 bytes

// objects.c
struct lf_object {
  uintptr_t start;
  uint64_t size;
};
// The pass lists the program's variables.
extern const struct lf_object leofuzz_trace_globals[];
extern const uint32_t leofuzz_trace_globals_count;

void lf_note_object(const void *start, uint64_t size, lf_label size_label);
bool lf_find_global(const void *address, struct lf_object *object);
bool lf_find_object(const void *address, struct lf_object *object, lf_label *size_label);

// calls.c. A model of a library function takes its labels with LF_ENTER, before it calls anything.
extern _Thread_local struct lf_calls lf_calls;

struct lf_frame {
  uint64_t self, site;
  lf_label labels[6];
};
#define LF_ENTER(function) lf_enter((uintptr_t)(function))
struct lf_frame lf_enter(uint64_t self);
void lf_leave(const struct lf_frame *frame, lf_term result);

// Takes the parentheses off a list that a macro is given.
#define LF_UNPACK(...) __VA_ARGS__

// strings.c
size_t __real_strnlen(const char *text, size_t most);
enum lf_comparison { LF_BYTES, LF_TEXT, LF_TEXT_IN_ANY_CASE };
// Labels and returns the result of comparing `size` bytes, which has the sign of `actual`.
int lf_compare(const struct lf_frame *frame, const void *a, const void *b, size_t size,
               enum lf_comparison kind, int if_equal, int actual);
// Labels the result of a search in a part of the text at `origin`: an index, or SIZE_MAX.
void lf_find_index(const struct lf_frame *frame, const char *origin, struct lf_text part,
                   struct lf_text word, bool takes_last, size_t actual);
lf_term lf_change_case(lf_term character, char from, char to); // 'A' and 'a', in either order

// input.c: what `offset` means if a read is not from the input.
#define LF_ELSEWHERE ((int64_t)-1)
int64_t lf_stdin_offset(void);
// Says that these bytes were just read at `offset`.
void lf_note_read(const void *address, size_t size, int64_t offset);
lf_term lf_character(int character, int64_t offset); // as getc returns it

#endif
