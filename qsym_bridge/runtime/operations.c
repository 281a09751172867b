// The program's computations. The pass calls these only if some operand has a label.
#include "tracer.h"

static lf_term operand(unsigned position, lf_label label, uint64_t value, unsigned bits) {
  return lf_operand(label, (lf_wide)lf_calls.high[position] << 64 | value, bits);
}

// By the sign of their difference, which is the same wherever the object lies.
static lf_term compare_pointers(enum lf_op op, lf_term a, lf_term b) {
  if ((lf_is_constant(a) && !lf_value(a)) || (lf_is_constant(b) && !lf_value(b))) {
    const lf_term other = lf_is_constant(a) ? b : a;
    if (lf_record_of(other)->op == LF_OP_ADD)
      return 0; // an offset in an object is not null
  }
  const enum lf_op order = op == LF_OP_ULT ? LF_OP_SLT : op == LF_OP_ULE ? LF_OP_SLE : op;
  return lf_with(order, lf_binary(LF_OP_SUB, a, b), 0);
}

lf_label leofuzz_trace_unary(uint64_t site, lf_label label, uint64_t value) {
  const struct lf_site *about = &leofuzz_trace_sites[site];
  if (lf_is_hot(site))
    return 0;
  const lf_term a = operand(0, label, value, about->bits);
  if (about->op == LF_OP_ZEXT || about->op == LF_OP_SEXT)
    return lf_label_of(lf_resize(about->op, a, about->result_bits));
  return lf_label_of(lf_compose(about->op, a, 0, 0));
}

lf_label leofuzz_trace_binary(uint64_t site, lf_label a_label, uint64_t a_value, lf_label b_label,
                              uint64_t b_value) {
  const struct lf_site *about = &leofuzz_trace_sites[site];
  if (lf_is_hot(site))
    return 0;
  const lf_term a = operand(0, a_label, a_value, about->bits);
  lf_term b = operand(1, b_label, b_value, about->bits);
  if (about->flags & LF_SITE_POINTERS)
    return lf_label_of(compare_pointers(about->op, a, b));
  lf_check_operation(site, a, b);
  if (about->op >= LF_OP_UDIV && about->op <= LF_OP_SREM && b_label)
    lf_assume(LF_OP_TAKEN, site, lf_with(LF_OP_NE, b, 0));
  // LLVM leaves a long shift undefined. This is what the processor does.
  if (about->op >= LF_OP_SHL && about->op <= LF_OP_ASHR && (about->bits == 32 || about->bits == 64))
    b = lf_with(LF_OP_AND, b, about->bits - 1);
  return lf_label_of(lf_compose(about->op, a, b, 0));
}

lf_label leofuzz_trace_ternary(uint64_t site, lf_label a_label, uint64_t a_value, lf_label b_label,
                               uint64_t b_value, lf_label c_label, uint64_t c_value) {
  const struct lf_site *about = &leofuzz_trace_sites[site];
  if (about->op == LF_OP_SELECT && !a_label)
    return a_value & 1 ? b_label : c_label;
  if (lf_is_hot(site))
    return 0;
  const lf_term a = operand(0, a_label, a_value, about->bits);
  const lf_term b = operand(1, b_label, b_value, about->result_bits);
  const lf_term c = operand(2, c_label, c_value, about->result_bits);
  if (about->flags & LF_SITE_POINTERS) { // a choice of pointers is better known as a branch
    lf_branch(site, a);
    return lf_label_of(a_value & 1 ? b : c);
  }
  return lf_label_of(lf_compose(about->op, a, b, c));
}

// Adds `index * scale` to what varies in a pointer. All the rest of `address` is constant.
lf_label leofuzz_trace_offset(uint64_t site, uint64_t address, lf_label pointer, lf_label label,
                              uint64_t index, uint64_t scale) {
  if (lf_is_hot(site))
    return 0;
  lf_term sum = lf_record_of(pointer)->bits == 64 ? pointer : lf_constant(0, 64);
  if (label) {
    const struct lf_record *base = lf_record_of(sum);
    if (base->op == LF_OP_ADD && lf_is_constant(base->b))
      sum = base->a;
    const lf_term narrow = lf_operand(label, index, leofuzz_trace_sites[site].bits);
    const lf_term step = lf_with(LF_OP_MUL, lf_resize(LF_OP_SEXT, narrow, 64), scale);
    sum = lf_is_constant(sum) ? step : lf_binary(LF_OP_ADD, sum, step);
  }
  return lf_is_constant(sum) ? 0 : lf_label_of(lf_with(LF_OP_ADD, sum, address - lf_value(sum)));
}
