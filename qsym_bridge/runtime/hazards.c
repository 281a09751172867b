// At a target's line, records the conditions under which it would go wrong.
#include "tracer.h"

enum {
  RED_ZONE = 16,          // AddressSanitizer's least
  MODEST_SIZE = 64 << 10, // of an object that no memory limit refuses
  MOST_SIZE_DEPTH = 4,    // how far back a size's arithmetic is examined; a guess
};

static bool is_target(struct lf_line place) {
  for (uint64_t each = 0; each < lf_trace.given.line_count; ++each)
    if (lf_trace.lines[each].file == place.file && lf_trace.lines[each].line == place.line)
      return true;
  return false;
}

bool lf_is_watched(uint64_t site) {
  struct lf_site_state *state = &lf_trace.states[site];
  if (state->watch == LF_UNDECIDED) {
    const struct lf_line *lines = leofuzz_trace_sites[site].lines;
    state->watch = is_target(lines[0]) || is_target(lines[1]) ? LF_WATCHED : LF_UNWATCHED;
  }
  return state->watch == LF_WATCHED;
}

// The site that answers for a hazard here: this one, or the call of this small helper. Or 0.
static uint64_t due_site(uint64_t site) {
  const uint64_t owner = lf_is_watched(site) ? site : lf_calls.site;
  return lf_is_watched(owner) && lf_is_due(++lf_trace.states[owner].checks) ? owner : 0;
}

static void note(uint64_t site, enum lf_hazard hazard, lf_term condition) {
  if (!lf_value(condition))
    lf_event(LF_OP_HAZARD, condition, site, lf_trace.states[site].checks, hazard);
}

static lf_term overflows(enum lf_op op, bool is_signed, lf_term a, lf_term b) {
  switch (op) {
  case LF_OP_ADD:
    return lf_compose(is_signed ? LF_OP_SADD_OVERFLOW : LF_OP_UADD_OVERFLOW, a, b, 0);
  case LF_OP_SUB:
    return lf_compose(is_signed ? LF_OP_SSUB_OVERFLOW : LF_OP_USUB_OVERFLOW, a, b, 0);
  case LF_OP_MUL:
    return lf_binary(is_signed ? LF_OP_SMUL_OVERFLOW : LF_OP_UMUL_OVERFLOW, a, b);
  case LF_OP_SHL:
    return lf_binary(LF_OP_NE, lf_binary(LF_OP_LSHR, lf_binary(LF_OP_SHL, a, b), b), a);
  default:
    return 0;
  }
}

void lf_check_operation(uint64_t site, lf_term a, lf_term b) {
  const struct lf_site *about = &leofuzz_trace_sites[site];
  const bool divides = about->op >= LF_OP_UDIV && about->op <= LF_OP_SREM;
  const bool grows = (about->op >= LF_OP_ADD && about->op <= LF_OP_MUL) || about->op == LF_OP_SHL;
  const uint64_t owner =
      (divides && !lf_is_constant(b)) || (grows && lf_is_watched(site)) ? due_site(site) : 0;
  if (owner && divides)
    note(owner, LF_HAZARD_ZERO_DIVISOR, lf_with(LF_OP_EQ, b, 0));
  else if (owner)
    note(owner, LF_HAZARD_OVERFLOW, overflows(about->op, about->flags & LF_SITE_SIGNED, a, b));
}

// A size that wraps round to a small one is what gets past an allocator.
static void check_arithmetic(uint64_t site, lf_term term, lf_term is_small, unsigned depth) {
  const struct lf_record *record = lf_record_of(term);
  if (depth == MOST_SIZE_DEPTH || lf_is_constant(term) || record->op == LF_OP_INPUT)
    return;
  const lf_term wraps = overflows(record->op, false, record->a, record->b);
  if (wraps)
    note(site, LF_HAZARD_OVERFLOW, lf_binary(LF_OP_AND, wraps, is_small));
  check_arithmetic(site, record->a, is_small, depth + 1);
  check_arithmetic(site, record->b, is_small, depth + 1);
}

void lf_check_size(uint64_t site, lf_label label, uint64_t size) {
  site = label ? due_site(site) : 0;
  if (!site)
    return;
  const lf_term term = lf_operand(label, size, 64);
  check_arithmetic(site, term, lf_with(LF_OP_ULE, term, MODEST_SIZE), 0);
}

void lf_check_access(uint64_t site, const void *address, lf_label address_label, uint64_t length,
                     lf_label length_label) {
  struct lf_object object;
  lf_label size_label = 0;
  site = due_site(site);
  if (!site || !lf_find_object(address, &object, &size_label))
    return;
  if (!(address_label | length_label | size_label))
    return;
  const lf_term size = lf_operand(size_label, object.size, 64);
  const lf_term span = lf_operand(length_label, length, 64);
  const lf_term offset =
      lf_with(LF_OP_SUB, lf_operand(address_label, (uintptr_t)address, 64), object.start);
  const lf_term past = lf_binary(LF_OP_OR, lf_binary(LF_OP_ULT, size, offset),
                                 lf_binary(LF_OP_ULT, lf_binary(LF_OP_SUB, size, offset), span));
  // The sanitizer's allocator gives an empty block one byte.
  const lf_term is_real =
      lf_binary(LF_OP_AND, lf_with(LF_OP_NE, span, 0), lf_with(LF_OP_NE, size, 0));
  const lf_term is_modest = lf_with(LF_OP_ULE, size, lf_max(object.size, MODEST_SIZE));
  const lf_term outside = lf_binary(LF_OP_AND, past, lf_binary(LF_OP_AND, is_real, is_modest));
  // Further out it may land in another object, and go unnoticed.
  const lf_term near = lf_binary(LF_OP_ULT, lf_with(LF_OP_ADD, offset, RED_ZONE),
                                 lf_with(LF_OP_ADD, size, (lf_wide)2 * RED_ZONE));
  note(site, LF_HAZARD_JUST_OUTSIDE, lf_binary(LF_OP_AND, outside, near));
  if (address_label)
    note(site, LF_HAZARD_OUTSIDE, lf_binary(LF_OP_AND, outside, lf_not(near)));
}
