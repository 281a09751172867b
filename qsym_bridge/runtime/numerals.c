// Models of the functions that read a decimal number from text. It keeps its count of digits.
#include "tracer.h"

enum { MOST_DIGITS = 18 }; // more may saturate

static lf_term is_digit(const char *place) {
  return lf_with(LF_OP_ULT, lf_with(LF_OP_SUB, lf_shadow_load(place, 1), '0'), 10);
}

// Of a number that was read from `text` up to `end`; 0 if it is concrete or not modelled.
static lf_term numeral(const struct lf_frame *frame, const char *text, const char *end, int base) {
  lf_pin(frame->site, frame->labels[0], (uintptr_t)text);
  if (lf_shadow_is_clear(text, end - text + 1) || lf_is_hot(frame->site))
    return 0;
  const char *first = end;
  while (first > text && first[-1] >= '0' && first[-1] <= '9')
    --first;
  if (base != 10 || first == end || end - first > MOST_DIGITS) {
    leofuzz_trace_unmodelled();
    return 0;
  }
  lf_term sum = lf_constant(0, 64);
  for (const char *place = first; place < end; ++place) {
    lf_assume(LF_OP_TAKEN, frame->site, is_digit(place));
    // A difference has no known bits, which would settle `atoi("5") > 100` and hide its option.
    const lf_term character = lf_shadow_load(place, 1);
    const lf_term digit = place + 1 < end
                              ? lf_resize(LF_OP_ZEXT, lf_extract(character, 0, 4), 64)
                              : lf_with(LF_OP_SUB, lf_resize(LF_OP_ZEXT, character, 64), '0');
    sum = lf_binary(LF_OP_ADD, lf_with(LF_OP_MUL, sum, 10), digit);
  }
  lf_assume(LF_OP_PIN, frame->site, lf_not(is_digit(end)));
  return first > text && first[-1] == '-' ? lf_binary(LF_OP_SUB, lf_constant(0, 64), sum) : sum;
}

// Weak, since only newer C libraries have the __isoc23_ forms.
#define STRTOL(name)                                                                               \
  __attribute__((weak)) long __real_##name(const char *text, char **end, int base);                \
  long __wrap_##name(const char *text, char **end_place, int base) {                               \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    char *end = (char *)text;                                                                      \
    const long value = __real_##name(text, &end, base);                                            \
    if (end_place)                                                                                 \
      *end_place = end;                                                                            \
    lf_leave(&frame, numeral(&frame, text, end, base));                                            \
    return value;                                                                                  \
  }

STRTOL(strtol)
STRTOL(strtoul)
STRTOL(strtoll)
STRTOL(strtoull)
STRTOL(__isoc23_strtol)
STRTOL(__isoc23_strtoul)
STRTOL(__isoc23_strtoll)
STRTOL(__isoc23_strtoull)

#define ATOI(type, name)                                                                           \
  type __wrap_##name(const char *text) {                                                           \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    char *end = NULL;                                                                              \
    const type value = (type)__real_strtol(text, &end, 10);                                        \
    const lf_term whole = numeral(&frame, text, end, 10);                                          \
    lf_leave(&frame, whole ? lf_extract(whole, 0, 8 * sizeof value) : 0);                          \
    return value;                                                                                  \
  }

ATOI(int, atoi)
ATOI(long, atol)
ATOI(long long, atoll)
