// Keeps the pass of each comparison that has come nearest to its other outcome.
#include "observer.h"

struct lf_observation *lf_note_pass(uint64_t site, bool outcome, int64_t value, uint64_t distance) {
  struct lf_observation *seen = &lf_observer.observations[site];
  const bool is_first = !seen->passes++;
  seen->outcomes |= outcome ? LF_SEEN_TRUE : LF_SEEN_FALSE;
  seen->lowest = is_first || value < seen->lowest ? value : seen->lowest;
  seen->highest = is_first || value > seen->highest ? value : seen->highest;
  if (!is_first && distance >= seen->distance)
    return NULL;
  seen->distance = distance, seen->run = lf_observer.header->run;
  return seen;
}

static void note_values(uint64_t site, bool outcome, int64_t left, int64_t right,
                        lf_label left_label, lf_label right_label) {
  const bool is_signed = leofuzz_observed_sites[site].traits & LF_TRAIT_SIGNED;
  const bool is_less = is_signed ? left < right : (uint64_t)left < (uint64_t)right;
  const uint64_t gap = (uint64_t)left - (uint64_t)right;
  struct lf_observation *seen = lf_note_pass(site, outcome, left, is_less ? -gap : gap);
  if (!seen)
    return;
  seen->values[0] = left, seen->values[1] = right;
  seen->labels[0] = left_label, seen->labels[1] = right_label;
}

static lf_label outcome_label(uint64_t site, lf_label sources) {
  return lf_made_at(lf_observer.header->blames ? 0 : site, sources);
}

lf_label leofuzz_observe_comparison(uint64_t site, uint64_t outcome, int64_t left, int64_t right,
                                    lf_label left_label, lf_label right_label) {
  note_values(site, outcome, left, right, left_label, right_label);
  return outcome_label(site, left_label | right_label);
}

void leofuzz_observe_switch(uint64_t site, int64_t value, lf_label label) {
  uint8_t *had = (uint8_t *)lf_observer.observations[site].texts;
  if ((uint64_t)value < 8 * sizeof lf_observer.observations->texts) {
    if (had[value / 8] >> value % 8 & 1)
      return;
    had[value / 8] |= 1 << value % 8;
  }
  note_values(site, false, value, value, label, 0);
  for (uint64_t each = site + 1; each <= site + leofuzz_observed_sites[site].size; ++each) {
    const int64_t wanted = leofuzz_observed_sites[each].constant;
    note_values(each, value == wanted, value, wanted, label, 0);
  }
}

void leofuzz_observe_division(uint64_t site, int64_t divisor, lf_label label) {
  if (lf_observer.is_watched[site])
    note_values(site, !divisor, divisor, 0, label, 0);
}

static size_t quote(uint8_t *to, const uint8_t *from, size_t most, bool is_text) {
  size_t length = 0;
  while (length < most && lf_is_allowed((uintptr_t)&from[length]) && (from[length] || !is_text))
    to[length] = from[length], ++length;
  return length;
}

// After the call, which has shown that both can be read.
lf_label leofuzz_observe_bytes(uint64_t site, uint64_t is_match, const uint8_t *left,
                               const uint8_t *right, uint64_t size, lf_label label) {
  enum { MOST = sizeof lf_observer.observations->texts[0] };
  const bool is_text = leofuzz_observed_sites[site].traits & LF_TRAIT_TEXT;
  const lf_label exact = lf_source_at((uintptr_t)left) | lf_source_at((uintptr_t)right);
  uint8_t texts[2][MOST];
  const size_t most = size < MOST ? size : MOST;
  const size_t lengths[2] = {quote(texts[0], left, most, is_text),
                             quote(texts[1], right, most, is_text)};
  size_t same = 0;
  for (size_t each = 0; each < lengths[0] && each < lengths[1]; ++each)
    same += texts[0][each] == texts[1][each];
  label = exact ? exact : label & LF_SOURCE_ALL;
  const size_t excess = lengths[0] > lengths[1] ? lengths[0] - lengths[1] : lengths[1] - lengths[0];
  struct lf_observation *seen = lf_note_pass(site, is_match, 0, (MOST - same) * MOST + excess);
  for (unsigned side = 0; seen && side < 2; ++side) {
    seen->values[side] = (int64_t)lengths[side], seen->labels[side] = label;
    for (size_t each = 0; each < lengths[side]; ++each)
      seen->texts[side][each] = texts[side][each];
  }
  return outcome_label(site, label);
}
