// Logs the operands of comparisons; llvm_pass/compare_log.cpp inserts the calls.
#include "hooks.h"

enum {
  SITE_SLOTS = 1 << 14, // sites that share a slot share its allowance
  TURNS_PER_SWITCH = 12,
  MOST_CASES = 256,
  FUEL_PER_COMPARISON = 40, // with the code that leads to it, which pays nothing itself; a guess
};

static uint8_t turns[SITE_SLOTS];

void lf_compare_log_reset(void) { lf_raw_fill(turns, 0, sizeof turns); }

bool lf_compare_log_take_turn(uint32_t site, unsigned allowance, uint32_t *turn) {
  lf_run_charge(FUEL_PER_COMPARISON);
  uint8_t *taken = &turns[site % SITE_SLOTS];
  *turn = *taken;
  if (!lf_channel || *taken >= allowance)
    return false;
  ++*taken;
  return true;
}

static struct lf_operand integer(uint64_t value, uint32_t width) {
  struct lf_operand operand = {.length = width};
  __builtin_memcpy(operand.bytes, &value, sizeof value);
  return operand;
}

void lf_compare_log_append(const struct lf_comparison *comparison) {
  struct lf_replies *replies = &lf_channel->replies;
  const uint32_t count = replies->comparison_count;
  if (count < LF_LOG_ENTRIES) {
    replies->comparisons[count] = *comparison;
    replies->comparison_count = count + 1;
  }
}

void leofuzz_log_integers(uint32_t site, uint32_t block, uint32_t width, uint64_t left,
                          uint64_t right, uint32_t right_is_constant, uint32_t is_order) {
  uint32_t turn = 0;
  if (!lf_compare_log_take_turn(site, LF_TURNS_PER_SITE, &turn))
    return;
  const uint8_t flags =
      (right_is_constant ? LF_COMPARES_CONSTANT : 0) | (is_order ? LF_COMPARES_ORDER : 0);
  lf_compare_log_append(&(struct lf_comparison){site, block, turn, flags, integer(left, width),
                                                integer(right, width)});
}

void leofuzz_log_switch(uint32_t site, uint32_t block, uint32_t width, uint64_t value,
                        const uint64_t *cases, uint32_t case_count) {
  uint32_t turn = 0;
  if (!lf_compare_log_take_turn(site, TURNS_PER_SWITCH, &turn))
    return;
  for (uint32_t index = 0; index < case_count && index < MOST_CASES; index++)
    lf_compare_log_append(&(struct lf_comparison){site, block, turn * MOST_CASES + index,
                                                  LF_COMPARES_CONSTANT, integer(value, width),
                                                  integer(cases[index], width)});
}

struct lf_operand lf_bytes_operand(const uint8_t *bytes, uint64_t length, bool stops_at_nul) {
  struct lf_operand operand = {0};
  length = lf_min(length, LF_OPERAND_BYTES);
  while (operand.length < length && !(stops_at_nul && bytes[operand.length] == 0)) {
    operand.bytes[operand.length] = bytes[operand.length];
    operand.length++;
  }
  return operand;
}

void leofuzz_log_bytes(uint32_t site, uint32_t block, const uint8_t *left, const uint8_t *right,
                       uint64_t length, uint32_t stops_at_nul) {
  uint32_t turn = 0;
  if (!left || !right || !lf_compare_log_take_turn(site, LF_TURNS_PER_SITE, &turn))
    return;
  const uint8_t flags = LF_COMPARES_BYTES | (stops_at_nul ? LF_COMPARES_STRINGS : 0);
  lf_compare_log_append(&(struct lf_comparison){site, block, turn, flags,
                                                lf_bytes_operand(left, length, stops_at_nul),
                                                lf_bytes_operand(right, length, stops_at_nul)});
}
