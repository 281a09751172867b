// What the binary terms compute. Division by zero and long shifts are as SMT-LIB defines them.
#include "tracer.h"

static bool is_negative(lf_wide value, unsigned bits) { return bits && (value >> (bits - 1) & 1); }

lf_wide lf_sign_extend(lf_wide value, unsigned bits) {
  return is_negative(value, bits) ? value | ~lf_ones(bits) : value;
}

static lf_wide magnitude(lf_wide value, unsigned bits) {
  return is_negative(value, bits) ? -value & lf_ones(bits) : value;
}

static lf_wide quotient(lf_wide a, lf_wide b) { return b ? a / b : ~(lf_wide)0; }
static lf_wide modulus(lf_wide a, lf_wide b) { return b ? a % b : a; }
static lf_wide negated_if(bool negate, lf_wide value) { return negate ? -value : value; }
static bool product_exceeds(lf_wide a, lf_wide b, lf_wide most) { return a && b > most / a; }

// `bits` is the width of b, and of a too except in a concatenation. The caller cuts the result.
lf_wide lf_evaluate(enum lf_op op, lf_wide a, lf_wide b, unsigned bits) {
  const lf_wide ones = lf_ones(bits), sign = ones ^ ones >> 1;
  const bool signs_differ = is_negative(a ^ b, bits);
  switch (op) {
  case LF_OP_CONCAT:
    return bits < LF_MOST_BITS ? a << bits | b : b;
  case LF_OP_ADD:
    return a + b;
  case LF_OP_SUB:
    return a - b;
  case LF_OP_MUL:
    return a * b;
  case LF_OP_UDIV:
    return quotient(a, b);
  case LF_OP_SDIV:
    return negated_if(signs_differ, quotient(magnitude(a, bits), magnitude(b, bits)));
  case LF_OP_UREM:
    return modulus(a, b);
  case LF_OP_SREM:
    return negated_if(is_negative(a, bits), modulus(magnitude(a, bits), magnitude(b, bits)));
  case LF_OP_SHL:
    return b < bits ? a << b : 0;
  case LF_OP_LSHR:
    return b < bits ? a >> b : 0;
  case LF_OP_ASHR:
    if (is_negative(a, bits))
      return b < bits ? ~((~a & ones) >> b) : ones;
    return b < bits ? a >> b : 0;
  case LF_OP_AND:
    return a & b;
  case LF_OP_OR:
    return a | b;
  case LF_OP_XOR:
    return a ^ b;
  case LF_OP_EQ:
    return a == b;
  case LF_OP_NE:
    return a != b;
  case LF_OP_ULT:
    return a < b;
  case LF_OP_ULE:
    return a <= b;
  case LF_OP_SLT:
    return (a ^ sign) < (b ^ sign);
  case LF_OP_SLE:
    return (a ^ sign) <= (b ^ sign);
  case LF_OP_UMUL_OVERFLOW:
    return product_exceeds(a, b, ones);
  case LF_OP_SMUL_OVERFLOW:
    return product_exceeds(magnitude(a, bits), magnitude(b, bits), sign - !signs_differ);
  default:
    return 0;
  }
}
