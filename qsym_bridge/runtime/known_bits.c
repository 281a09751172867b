// Which bits of a term can ever be 1, and the simplifications that follow.
//
// A decoder shifts bytes into one word and fields out of it. Without this, each field would depend
// on every byte before it.
#include "tracer.h"

static lf_wide possible(lf_term term) {
  if (lf_is_constant(term))
    return lf_value(term);
  return lf_ones(lf_bits(term)) & ~(lf_wide)lf_trace.zero_bits[term];
}

// All bits up to the highest that is set.
static uint64_t filled(lf_wide value) {
  return value >> 63 ? UINT64_MAX : value ? UINT64_MAX >> __builtin_clzll(value) : 0;
}

// Of its lower 64 bits.
static uint64_t possible_in(const struct lf_record *term) {
  const lf_wide a = possible(term->a), b = possible(term->b);
  const bool is_narrow = term->bits <= 64, is_fixed = lf_is_constant(term->b);
  switch (term->op) {
  case LF_OP_ZEXT:
    return a;
  case LF_OP_EXTRACT:
    return term->detail < LF_MOST_BITS ? a >> term->detail : 0;
  case LF_OP_SELECT:
    return b | possible(term->c);
  case LF_OP_AND:
    return a & b;
  case LF_OP_OR:
  case LF_OP_XOR:
    return a | b;
  case LF_OP_CONCAT:
    return lf_evaluate(term->op, a, b, lf_bits(term->b));
  case LF_OP_SHL:
  case LF_OP_LSHR:
    return is_fixed ? lf_evaluate(term->op, a, b, term->bits) : UINT64_MAX;
  case LF_OP_ADD:
    return is_narrow ? filled(a + b) : UINT64_MAX;
  case LF_OP_MUL:
    return is_narrow ? filled(a * b) : UINT64_MAX;
  default:
    return UINT64_MAX;
  }
}

void lf_note_known_bits(lf_term term) {
  if (!lf_is_constant(term))
    lf_trace.zero_bits[term] = ~possible_in(lf_record_of(term));
}

static bool is_never_negative(lf_term term) {
  return !(possible(term) >> ((lf_bits(term) - 1) % LF_MOST_BITS));
}

// The part of a union that has any of these bits; `a` itself if both have.
static lf_term relevant_part(lf_term a, lf_wide bits) {
  const struct lf_record *whole = lf_record_of(a);
  if (whole->op == LF_OP_OR && !(possible(whole->a) & bits))
    return relevant_part(whole->b, bits);
  if (whole->op == LF_OP_OR && !(possible(whole->b) & bits))
    return relevant_part(whole->a, bits);
  return a;
}

static lf_term simpler_field(enum lf_op op, lf_term a, lf_term b) {
  const struct lf_record *left = lf_record_of(a);
  const lf_wide constant = lf_value(b);
  const lf_wide kept = op == LF_OP_AND ? constant : ~lf_ones(lf_min(constant, left->bits));
  if (!(possible(a) & kept))
    return lf_constant(0, left->bits);
  if (op == LF_OP_AND && !(possible(a) & ~kept))
    return a;
  if (op == LF_OP_LSHR && left->op == op && lf_is_constant(left->b) && constant < left->bits)
    return lf_with(op, left->a, lf_min(lf_value(left->b) + constant, left->bits));
  const lf_term part = relevant_part(a, kept);
  return part == a ? 0 : lf_binary(op, part, b);
}

// Whether a < b, or a <= b, is the same for every input.
static bool is_settled(lf_term a, lf_term b, bool or_equal) {
  if (lf_is_constant(b))
    return or_equal ? possible(a) <= lf_value(b) : possible(a) < lf_value(b) || !lf_value(b);
  return lf_is_constant(a) && is_settled(b, a, !or_equal);
}

lf_term lf_simpler_by_bits(enum lf_op op, lf_term a, lf_term b, lf_wide value) {
  switch (op) {
  case LF_OP_ADD:
    return lf_is_constant(b) || possible(a) & possible(b) ? 0 : lf_binary(LF_OP_OR, a, b);
  case LF_OP_AND:
  case LF_OP_LSHR:
    return lf_is_constant(b) ? simpler_field(op, a, b) : 0;
  case LF_OP_ASHR:
    return is_never_negative(a) ? lf_binary(LF_OP_LSHR, a, b) : 0;
  case LF_OP_EQ:
  case LF_OP_NE:
    return lf_is_constant(b) && lf_value(b) & ~possible(a) ? lf_constant(value, 1) : 0;
  case LF_OP_SLT:
  case LF_OP_SLE:
    if (!is_never_negative(a) || !is_never_negative(b))
      return 0;
    return lf_binary(op == LF_OP_SLT ? LF_OP_ULT : LF_OP_ULE, a, b);
  case LF_OP_ULT:
  case LF_OP_ULE:
    return is_settled(a, b, op == LF_OP_ULE) ? lf_constant(value, 1) : 0;
  default:
    return 0;
  }
}
