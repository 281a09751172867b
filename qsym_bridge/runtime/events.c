// The path: which way each branch on input went, and which other ways it could have gone.
#include "tracer.h"

enum { PASSES_IN_A_ROW = 8 }; // a guess
static const uint64_t NO_SIDE = UINT32_MAX;

bool lf_is_due(uint32_t count) { return count <= PASSES_IN_A_ROW || !(count & (count - 1)); }

void lf_event(enum lf_op op, lf_term condition, uint64_t site, uint32_t pass, uint64_t outcome) {
  if (lf_is_constant(condition))
    return;
  lf_append(&(struct lf_record){.op = op,
                                .a = condition,
                                .b = site,
                                .c = pass,
                                .detail = leofuzz_trace_sites[site].block,
                                .low = outcome});
}

// True the first time.
static bool claim(lf_term condition) {
  if (lf_is_constant(condition) || lf_trace.claimed[condition])
    return false;
  lf_trace.claimed[condition] = true;
  return true;
}

void lf_assume(enum lf_op op, uint64_t site, lf_term condition) {
  if (lf_value(condition) && claim(condition))
    lf_event(op, condition, site, 0, NO_SIDE);
}

void lf_pin(uint64_t site, lf_label label, uint64_t value) {
  if (label && !lf_is_hot(site))
    lf_assume(LF_OP_PIN, site, lf_with(LF_OP_EQ, lf_operand(label, value, 64), value));
}

// Each side backs off by itself, so the pass that leaves a long loop has its option.
void lf_branch(uint64_t site, lf_term condition) {
  if (lf_is_constant(condition))
    return;
  struct lf_site_state *state = &lf_trace.states[site];
  const bool side = lf_value(condition);
  const uint32_t pass = ++state->passes;
  const bool is_due = lf_is_due(++state->sides[side]);
  if (!is_due && lf_is_hot(site))
    return;
  const lf_term held = side ? condition : lf_not(condition);
  if (is_due)
    lf_event(LF_OP_OPTION, lf_not(held), site, pass, !side);
  if (claim(held) || is_due)
    lf_event(LF_OP_TAKEN, held, site, pass, side);
}

void leofuzz_trace_branch(uint64_t site, lf_label label, uint64_t value) {
  lf_branch(site, lf_operand(label, value, 1));
}

// A switch's sides are its cases by position, and then the default.
static lf_term switch_condition(lf_term subject, const uint64_t *cases, uint64_t count,
                                uint64_t side) {
  if (side < count)
    return lf_with(LF_OP_EQ, subject, cases[side]);
  lf_term none = lf_constant(1, 1);
  for (uint64_t each = 0; each < count; ++each)
    none = lf_binary(LF_OP_AND, none, lf_with(LF_OP_NE, subject, cases[each]));
  return none;
}

void leofuzz_trace_switch(uint64_t site, lf_label label, uint64_t value, const uint64_t *cases,
                          uint64_t count) {
  const lf_term subject = lf_operand(label, value, leofuzz_trace_sites[site].bits);
  if (lf_is_constant(subject))
    return;
  uint64_t taken = 0;
  while (taken < count && cases[taken] != value)
    ++taken;
  struct lf_site_state *state = &lf_trace.states[site];
  const uint32_t pass = ++state->passes;
  const bool is_due = lf_is_due(++state->sides[taken < count]);
  if (!is_due && lf_is_hot(site))
    return;
  for (uint64_t side = 0; is_due && side <= count; ++side)
    if (side != taken)
      lf_event(LF_OP_OPTION, switch_condition(subject, cases, count, side), site, pass, side);
  // A default costs two terms for each case, so a hot one is narrowed to its value.
  const lf_term held =
      is_due ? switch_condition(subject, cases, count, taken) : lf_with(LF_OP_EQ, subject, value);
  if (claim(held) || is_due)
    lf_event(LF_OP_TAKEN, held, site, pass, taken);
}
