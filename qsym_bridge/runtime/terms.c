// Builds terms, and folds what is constant.
//
// A sum keeps its constant outermost. So the difference of two pointers into one object, and any
// comparison of them, holds no address, and is the same in every run.
#include "tracer.h"

static lf_term intern(struct lf_record record, lf_wide value) {
  value &= lf_ones(record.bits);
  record.low = (uint64_t)value;
  record.high = (uint64_t)(value >> 64);
  return lf_intern(&record);
}

lf_term lf_constant(lf_wide value, unsigned bits) {
  return intern((struct lf_record){.op = LF_OP_CONSTANT, .bits = bits}, value);
}

lf_term lf_input(uint64_t offset) {
  return intern((struct lf_record){.op = LF_OP_INPUT, .bits = 8, .detail = offset},
                lf_trace.input[offset]);
}

lf_term lf_operand(lf_label label, lf_wide value, unsigned bits) {
  if (label) {
    if (lf_record_of(label)->bits == bits && lf_value(label) == (value & lf_ones(bits)))
      return label;
    ++lf_trace.header->stale;
  }
  return lf_constant(value, bits);
}

static bool is_commutative(enum lf_op op) {
  return op == LF_OP_ADD || op == LF_OP_MUL || (op >= LF_OP_AND && op <= LF_OP_NE);
}

static bool has_offset(lf_term term) {
  return lf_record_of(term)->op == LF_OP_ADD && lf_is_constant(lf_record_of(term)->b);
}

// The next three return 0 if they know nothing simpler.
static lf_term simpler_equality(enum lf_op op, lf_term a, lf_wide constant) {
  const struct lf_record *left = lf_record_of(a);
  if (left->bits == 1)
    return (op == LF_OP_EQ) == (constant == 1) ? a : lf_not(a);
  if (has_offset(a))
    return lf_with(op, left->a, constant - lf_value(left->b));
  if (left->op != LF_OP_ZEXT)
    return 0;
  if (constant > lf_ones(lf_bits(left->a)))
    return lf_constant(op == LF_OP_NE, 1);
  return lf_with(op, left->a, constant);
}

static lf_term negation(const struct lf_record *of) {
  switch (of->op) {
  case LF_OP_EQ:
    return lf_binary(LF_OP_NE, of->a, of->b);
  case LF_OP_NE:
    return lf_binary(LF_OP_EQ, of->a, of->b);
  case LF_OP_ULT:
    return lf_binary(LF_OP_ULE, of->b, of->a);
  case LF_OP_ULE:
    return lf_binary(LF_OP_ULT, of->b, of->a);
  case LF_OP_SLT:
    return lf_binary(LF_OP_SLE, of->b, of->a);
  case LF_OP_SLE:
    return lf_binary(LF_OP_SLT, of->b, of->a);
  case LF_OP_XOR:
    return lf_is_constant(of->b) ? of->a : 0;
  default:
    return 0;
  }
}

static lf_term simpler_with_constant(enum lf_op op, lf_term a, lf_term b) {
  const struct lf_record *left = lf_record_of(a);
  const lf_wide constant = lf_value(b);
  switch (op) {
  case LF_OP_SUB:
    return lf_with(LF_OP_ADD, a, -constant);
  case LF_OP_ADD:
    if (has_offset(a))
      return lf_with(LF_OP_ADD, left->a, lf_value(left->b) + constant);
    return constant ? 0 : a;
  case LF_OP_XOR:
    if (left->bits == 1 && constant)
      return negation(left);
    return constant ? 0 : a;
  case LF_OP_OR:
  case LF_OP_SHL:
  case LF_OP_LSHR:
  case LF_OP_ASHR:
    return constant ? 0 : a;
  case LF_OP_MUL:
  case LF_OP_AND:
    if (constant == (op == LF_OP_MUL ? 1 : lf_ones(left->bits)))
      return a;
    return constant ? 0 : b;
  case LF_OP_EQ:
  case LF_OP_NE:
    return simpler_equality(op, a, constant);
  default:
    return 0;
  }
}

static lf_term simpler(enum lf_op op, lf_term a, lf_term b) {
  const struct lf_record *left = lf_record_of(a), *right = lf_record_of(b);
  if (lf_is_constant(b))
    return simpler_with_constant(op, a, b);
  if (a == b && (op == LF_OP_SUB || op == LF_OP_XOR))
    return lf_constant(0, left->bits);
  if (op == LF_OP_SUB && has_offset(a))
    return lf_binary(LF_OP_ADD, lf_binary(LF_OP_SUB, left->a, b), left->b);
  if (op == LF_OP_SUB && has_offset(b))
    return lf_binary(LF_OP_SUB, lf_binary(LF_OP_SUB, a, right->b), right->a);
  return 0;
}

lf_term lf_binary(enum lf_op op, lf_term a, lf_term b) {
  const unsigned bits = op >= LF_OP_EQ ? 1 : lf_bits(b) + (op == LF_OP_CONCAT ? lf_bits(a) : 0);
  const lf_wide value = lf_evaluate(op, lf_value(a), lf_value(b), lf_bits(b));
  if (lf_is_constant(a) && lf_is_constant(b))
    return lf_constant(value, bits);
  if (lf_is_constant(a) && is_commutative(op))
    return lf_binary(op, b, a);
  lf_term simple = simpler(op, a, b);
  if (!simple)
    simple = lf_simpler_by_bits(op, a, b, value);
  return simple ? simple
                : intern((struct lf_record){.op = op, .bits = bits, .a = a, .b = b}, value);
}

lf_term lf_with(enum lf_op op, lf_term a, lf_wide constant) {
  return lf_binary(op, a, lf_constant(constant, lf_bits(a)));
}

lf_term lf_not(lf_term condition) { return lf_with(LF_OP_XOR, condition, 1); }

lf_term lf_extract(lf_term a, unsigned low, unsigned bits) {
  const struct lf_record *whole = lf_record_of(a);
  const lf_wide value = low < LF_MOST_BITS ? lf_value(a) >> low : 0;
  if (lf_is_constant(a))
    return lf_constant(value, bits);
  if (bits == whole->bits)
    return a;
  if (whole->op == LF_OP_EXTRACT)
    return lf_extract(whole->a, low + whole->detail, bits);
  if (whole->op == LF_OP_CONCAT && low + bits <= lf_bits(whole->b))
    return lf_extract(whole->b, low, bits);
  if (whole->op == LF_OP_CONCAT && low >= lf_bits(whole->b))
    return lf_extract(whole->a, low - lf_bits(whole->b), bits);
  if ((whole->op == LF_OP_ZEXT || whole->op == LF_OP_SEXT) && low + bits <= lf_bits(whole->a))
    return lf_extract(whole->a, low, bits);
  if (whole->op == LF_OP_ZEXT && low >= lf_bits(whole->a))
    return lf_constant(0, bits);
  return intern((struct lf_record){.op = LF_OP_EXTRACT, .bits = bits, .a = a, .detail = low},
                value);
}

lf_term lf_resize(enum lf_op extension, lf_term a, unsigned bits) {
  const struct lf_record *narrow = lf_record_of(a);
  if (bits <= narrow->bits)
    return lf_extract(a, 0, bits);
  if (narrow->op == LF_OP_ZEXT || narrow->op == extension)
    return lf_resize(narrow->op, narrow->a, bits);
  const lf_wide value =
      extension == LF_OP_SEXT ? lf_sign_extend(lf_value(a), narrow->bits) : lf_value(a);
  if (lf_is_constant(a))
    return lf_constant(value, bits);
  return intern((struct lf_record){.op = extension, .bits = bits, .a = a}, value);
}

lf_term lf_select(lf_term condition, lf_term a, lf_term b) {
  const lf_term chosen = lf_value(condition) ? a : b;
  if (lf_is_constant(condition) || a == b)
    return chosen;
  return intern(
      (struct lf_record){.op = LF_OP_SELECT, .bits = lf_bits(a), .a = condition, .b = a, .c = b},
      lf_value(chosen));
}

lf_label lf_product(lf_label a_label, uint64_t a, lf_label b_label, uint64_t b) {
  if (!(a_label | b_label))
    return 0;
  return lf_label_of(lf_binary(LF_OP_MUL, lf_operand(a_label, a, 64), lf_operand(b_label, b, 64)));
}
