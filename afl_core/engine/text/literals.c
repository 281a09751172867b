#include "literals.h"

#include <inttypes.h>
#include <stdio.h>

enum { SWEPT = LF_NUMBER | LF_STRING };

void lf_draft_extreme_number(struct lf_edit *edit) {
  static const char *const numbers[] = {"0",
                                        "0",
                                        "1",
                                        "-1",
                                        "-1",
                                        "0.5",
                                        "1e999",
                                        "nan",
                                        "2147483647",
                                        "2147483647",
                                        "2147483648",
                                        "-2147483648",
                                        "4294967295",
                                        "4294967296",
                                        "9223372036854775807",
                                        "-9223372036854775808",
                                        "18446744073709551615",
                                        "99999999999999999999999"};
  char text[24];
  const uint64_t power = UINT64_C(1) << lf_below(edit, 18);
  (void)snprintf(text, sizeof text, "%" PRIu64, power + lf_below(edit, 3) - 1);
  lf_draft_string(edit, lf_one_in(edit, 4) ? text : numbers[lf_below(edit, LF_COUNT(numbers))]);
}

void lf_draft_literal(struct lf_edit *edit) {
  static const char *const others[] = {"\"\"", "\"\"", "\"a\"", "''", "'a'",
                                       "[]",   "[]",   "{}",    "()"};
  if (lf_one_in(edit, 3))
    lf_draft_extreme_number(edit);
  else
    lf_draft_string(edit, others[lf_below(edit, LF_COUNT(others))]);
}

static const char *const swept_literals[] = {
    "\"\"",  "0",  "-1",         "2147483647",          "a",
    "\"a\"", "[]", "4294967295", "9223372036854775807", "-2147483648",
    "65536", "{}", "nan"};

static uint32_t count_places(const struct lf_text *text) {
  uint32_t count = 0;
  for (uint32_t index = 0; index < text->count; index++)
    count += (text->fragments[index].kind & SWEPT) != 0;
  return count;
}

uint32_t lf_sweep_steps(const struct lf_text *text) {
  return count_places(text) * LF_COUNT(swept_literals);
}

bool lf_sweep(struct lf_edit *edit, uint32_t step) {
  const uint32_t places = lf_max(count_places(edit->own), 1);
  const struct lf_fragment *place = edit->own->fragments;
  for (uint32_t skipped = 0; !(place->kind & SWEPT) || skipped < step % places; place++)
    skipped += (place->kind & SWEPT) != 0;
  edit->draft_length = 0;
  lf_draft_string(edit, swept_literals[step / places]);
  return lf_put_draft(edit, place->start, place->end);
}
