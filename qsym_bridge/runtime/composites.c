// LLVM's integer intrinsics, written with the terms that z3 knows.
#include "tracer.h"

static lf_term is_negative(lf_term a) { return lf_extract(a, lf_bits(a) - 1, 1); }

// The result's sign is not the first operand's, though the second pushes away from zero too.
static lf_term signed_overflow(enum lf_op op, lf_term a, lf_term b) {
  const lf_term changed = is_negative(lf_binary(LF_OP_XOR, a, lf_binary(op, a, b)));
  const lf_term differ = is_negative(lf_binary(LF_OP_XOR, a, b));
  return lf_binary(LF_OP_AND, changed, op == LF_OP_SUB ? differ : lf_not(differ));
}

static lf_term signed_saturate(enum lf_op op, lf_term a, lf_term b) {
  const unsigned bits = lf_bits(a);
  const lf_wide most = lf_ones(bits) >> 1;
  const lf_term end = lf_select(is_negative(a), lf_constant(~most, bits), lf_constant(most, bits));
  return lf_select(signed_overflow(op, a, b), end, lf_binary(op, a, b));
}

static lf_term reversed(lf_term a, unsigned unit) {
  lf_term result = lf_extract(a, 0, unit);
  for (unsigned low = unit; low < lf_bits(a); low += unit)
    result = lf_binary(LF_OP_CONCAT, result, lf_extract(a, low, unit));
  return result;
}

static lf_term count_ones(lf_term a) {
  lf_term sum = lf_constant(0, 8);
  for (unsigned bit = 0; bit < lf_bits(a); ++bit)
    sum = lf_binary(LF_OP_ADD, sum, lf_resize(LF_OP_ZEXT, lf_extract(a, bit, 1), 8));
  return lf_resize(LF_OP_ZEXT, sum, lf_bits(a));
}

static lf_term count_zeros(lf_term a, bool leading) {
  const unsigned bits = lf_bits(a);
  lf_term result = lf_constant(bits, bits);
  for (unsigned count = bits; count-- > 0;)
    result = lf_select(lf_extract(a, leading ? bits - 1 - count : count, 1),
                       lf_constant(count, bits), result);
  return result;
}

// A term shifted by its whole width is zero, which is right for a count of zero.
static lf_term funnel_shift(bool left, lf_term high, lf_term low, lf_term count) {
  const unsigned bits = lf_bits(high);
  const lf_term by = lf_with(LF_OP_UREM, count, bits);
  const lf_term rest = lf_binary(LF_OP_SUB, lf_constant(bits, bits), by);
  return lf_binary(LF_OP_OR, lf_binary(LF_OP_SHL, high, left ? by : rest),
                   lf_binary(LF_OP_LSHR, low, left ? rest : by));
}

lf_term lf_compose(enum lf_op op, lf_term a, lf_term b, lf_term c) {
  switch (op) {
  case LF_OP_SELECT:
    return lf_select(a, b, c);
  case LF_OP_UADD_OVERFLOW:
    return lf_binary(LF_OP_ULT, lf_binary(LF_OP_ADD, a, b), a);
  case LF_OP_USUB_OVERFLOW:
    return lf_binary(LF_OP_ULT, a, b);
  case LF_OP_SADD_OVERFLOW:
  case LF_OP_SSUB_OVERFLOW:
    return signed_overflow(op == LF_OP_SADD_OVERFLOW ? LF_OP_ADD : LF_OP_SUB, a, b);
  case LF_OP_UADD_SATURATE:
    return lf_select(lf_compose(LF_OP_UADD_OVERFLOW, a, b, 0), lf_constant(~(lf_wide)0, lf_bits(a)),
                     lf_binary(LF_OP_ADD, a, b));
  case LF_OP_USUB_SATURATE:
    return lf_select(lf_binary(LF_OP_ULT, a, b), lf_constant(0, lf_bits(a)),
                     lf_binary(LF_OP_SUB, a, b));
  case LF_OP_SADD_SATURATE:
  case LF_OP_SSUB_SATURATE:
    return signed_saturate(op == LF_OP_SADD_SATURATE ? LF_OP_ADD : LF_OP_SUB, a, b);
  case LF_OP_UMIN:
  case LF_OP_SMIN:
    return lf_select(lf_binary(op == LF_OP_UMIN ? LF_OP_ULT : LF_OP_SLT, a, b), a, b);
  case LF_OP_UMAX:
  case LF_OP_SMAX:
    return lf_select(lf_binary(op == LF_OP_UMAX ? LF_OP_ULT : LF_OP_SLT, a, b), b, a);
  case LF_OP_ABS:
    return lf_select(is_negative(a), lf_binary(LF_OP_SUB, lf_constant(0, lf_bits(a)), a), a);
  case LF_OP_BSWAP:
  case LF_OP_BITREVERSE:
    return reversed(a, op == LF_OP_BSWAP ? 8 : 1);
  case LF_OP_CTPOP:
    return count_ones(a);
  case LF_OP_CTLZ:
  case LF_OP_CTTZ:
    return count_zeros(a, op == LF_OP_CTLZ);
  case LF_OP_FSHL:
  case LF_OP_FSHR:
    return funnel_shift(op == LF_OP_FSHL, a, b, c);
  default:
    return lf_binary(op, a, b);
  }
}
