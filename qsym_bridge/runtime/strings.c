// Models of the functions that compare, measure and search bytes.
//
// Each calls the real function first, and gives its result no label unless the model agrees.
#include "tracer.h"

enum { MOST_BYTES = 512, PAGE = 4096 }; // the first is a guess

int __real_memcmp(const void *a, const void *b, size_t size);
int __real_strncmp(const char *a, const char *b, size_t most);
int __real_strncasecmp(const char *a, const char *b, size_t most);
void *__real_memchr(const void *bytes, int byte, size_t size);
char *__real_strchr(const char *text, int byte);
char *__real_strrchr(const char *text, int byte);
char *__real_strstr(const char *text, const char *word);
void *__real_memmem(const void *bytes, size_t size, const void *word, size_t word_size);

static lf_term byte_at(const void *bytes, size_t index) {
  return lf_shadow_load((const char *)bytes + index, 1);
}

static size_t length(const char *text, size_t most) {
  return __real_strnlen(text, lf_min(most, PTRDIFF_MAX));
}

// How many bytes can matter. If the terminator is input, another input has more text after it.
static size_t reach(const char *text, size_t most) {
  size_t size = lf_min(length(text, most) + 1, most);
  if (size && !text[size - 1])
    while (size < most && !lf_shadow_is_clear(text + size - 1, 1) &&
           (uintptr_t)(text + size) % PAGE && !lf_shadow_is_clear(text + size, 1))
      ++size;
  return size;
}

lf_term lf_change_case(lf_term character, char from, char to) {
  const lf_term is_letter = lf_with(LF_OP_ULT, lf_with(LF_OP_SUB, character, from), 26);
  return lf_select(is_letter, lf_with(LF_OP_ADD, character, to - from), character);
}

static lf_term compared_byte(const void *bytes, size_t index, enum lf_comparison kind) {
  const lf_term byte = byte_at(bytes, index);
  return kind == LF_TEXT_IN_ANY_CASE ? lf_change_case(byte, 'A', 'a') : byte;
}

static int sign_of(int value) { return (value > 0) - (value < 0); }

int lf_compare(const struct lf_frame *frame, const void *a, const void *b, size_t size,
               enum lf_comparison kind, int if_equal, int actual) {
  lf_leave(frame, 0);
  if ((lf_shadow_is_clear(a, size) && lf_shadow_is_clear(b, size)) || lf_is_hot(frame->site))
    return actual;
  lf_term result = lf_constant(size > MOST_BYTES ? actual : if_equal, 32);
  for (size_t index = lf_min(size, MOST_BYTES); index-- > 0;) {
    const lf_term x = compared_byte(a, index, kind), y = compared_byte(b, index, kind);
    if (kind != LF_BYTES)
      result =
          lf_select(lf_with(LF_OP_EQ, lf_is_constant(x) ? x : y, 0), lf_constant(0, 32), result);
    const lf_term difference =
        lf_binary(LF_OP_SUB, lf_resize(LF_OP_ZEXT, x, 32), lf_resize(LF_OP_ZEXT, y, 32));
    result = lf_select(lf_binary(LF_OP_EQ, x, y), result, difference);
  }
  if (lf_is_constant(result) || sign_of((int)lf_value(result)) != sign_of(actual))
    return actual;
  lf_leave(frame, result);
  return (int)lf_value(result); // only the sign is specified
}

static void pin_operands(const struct lf_frame *frame, const void *a, const void *b, size_t size) {
  lf_pin(frame->site, frame->labels[0], (uintptr_t)a);
  lf_pin(frame->site, frame->labels[1], (uintptr_t)b);
  lf_pin(frame->site, frame->labels[2], size);
}

static int compare_bytes(struct lf_frame frame, const void *a, const void *b, size_t size) {
  lf_check_access(frame.site, a, frame.labels[0], size, frame.labels[2]);
  lf_check_access(frame.site, b, frame.labels[1], size, frame.labels[2]);
  pin_operands(&frame, a, b, size);
  return lf_compare(&frame, a, b, size, LF_BYTES, 0, __real_memcmp(a, b, size));
}

static int compare_text(struct lf_frame frame, const char *a, const char *b, size_t most,
                        enum lf_comparison kind) {
  pin_operands(&frame, a, b, most);
  const size_t bound = lf_min(most, PTRDIFF_MAX);
  const int actual =
      kind == LF_TEXT ? __real_strncmp(a, b, bound) : __real_strncasecmp(a, b, bound);
  const size_t first = reach(a, lf_min(most, MOST_BYTES + 1)), size = reach(b, first);
  // Texts that agree as far as they can be followed, and go on, are taken to differ.
  return lf_compare(&frame, a, b, size, kind, size < most, actual);
}

int __wrap_memcmp(const void *a, const void *b, size_t size) {
  return compare_bytes(LF_ENTER(__wrap_memcmp), a, b, size);
}

int __wrap_bcmp(const void *a, const void *b, size_t size) {
  return compare_bytes(LF_ENTER(__wrap_bcmp), a, b, size);
}

int __wrap_strcmp(const char *a, const char *b) {
  return compare_text(LF_ENTER(__wrap_strcmp), a, b, SIZE_MAX, LF_TEXT);
}

int __wrap_strncmp(const char *a, const char *b, size_t most) {
  return compare_text(LF_ENTER(__wrap_strncmp), a, b, most, LF_TEXT);
}

int __wrap_strcasecmp(const char *a, const char *b) {
  return compare_text(LF_ENTER(__wrap_strcasecmp), a, b, SIZE_MAX, LF_TEXT_IN_ANY_CASE);
}

int __wrap_strncasecmp(const char *a, const char *b, size_t most) {
  return compare_text(LF_ENTER(__wrap_strncasecmp), a, b, most, LF_TEXT_IN_ANY_CASE);
}

static size_t measure(struct lf_frame frame, const char *text, size_t most) {
  const size_t actual = length(text, most), size = reach(text, lf_min(most, MOST_BYTES));
  lf_pin(frame.site, frame.labels[0], (uintptr_t)text);
  lf_pin(frame.site, frame.labels[1], most);
  lf_term result = 0;
  if (!lf_shadow_is_clear(text, size) && !lf_is_hot(frame.site)) {
    result = lf_constant(lf_max(actual, size), 64);
    for (size_t index = size; index-- > 0;)
      result =
          lf_select(lf_with(LF_OP_EQ, byte_at(text, index), 0), lf_constant(index, 64), result);
  }
  lf_leave(&frame, result);
  return actual;
}

size_t __wrap_strlen(const char *text) { return measure(LF_ENTER(__wrap_strlen), text, SIZE_MAX); }

size_t __wrap_strnlen(const char *text, size_t most) {
  return measure(LF_ENTER(__wrap_strnlen), text, most);
}

struct search {
  const char *bytes;
  size_t size;
  bool is_text, takes_last;
  const char *word; // or else the one byte that the second argument gives
  size_t word_size;
  uint8_t byte;
  uintptr_t origin; // what the result counts from
};

static lf_term matches_at(const struct search *search, size_t index, lf_term byte) {
  if (!search->word)
    return lf_binary(LF_OP_EQ, byte_at(search->bytes, index), byte);
  lf_term all = lf_constant(1, 1);
  for (size_t each = 0; each < search->word_size; ++each)
    all = lf_binary(
        LF_OP_AND, all,
        lf_binary(LF_OP_EQ, byte_at(search->bytes, index + each), byte_at(search->word, each)));
  return all;
}

// Whether it is found counts as a branch at the call. Where it is found is the result's offset.
static void *find(struct lf_frame frame, struct search search, void *actual) {
  enum { MOST_STEPS = 4 * MOST_BYTES };
  const size_t width = search.word ? search.word_size : 1, size = lf_min(search.size, MOST_BYTES);
  const lf_label label = search.word ? 0 : frame.labels[1];
  lf_pin(frame.site, frame.labels[0], (uintptr_t)search.bytes);
  lf_leave(&frame, 0);
  if (!width || size < width ||
      (!label && lf_shadow_is_clear(search.bytes, size) &&
       lf_shadow_is_clear(search.word, search.word_size)) ||
      lf_is_hot(frame.site))
    return actual;
  const lf_term byte = lf_operand(label ? lf_extract(label, 0, 8) : 0, search.byte, 8);
  const lf_term nowhere = lf_constant(UINT16_MAX, 16);
  lf_term place = nowhere;
  for (size_t index = lf_min(size - width + 1, MOST_STEPS / width); index-- > 0;) {
    if (search.is_text)
      place = lf_select(lf_with(LF_OP_EQ, byte_at(search.bytes, index), 0), nowhere, place);
    lf_term matches = matches_at(&search, index, byte);
    if (search.takes_last)
      matches = lf_binary(LF_OP_AND, matches, lf_binary(LF_OP_EQ, place, nowhere));
    place = lf_select(matches, lf_constant(index, 16), place);
  }
  if (actual != (lf_value(place) == UINT16_MAX ? NULL : search.bytes + (size_t)lf_value(place))) {
    leofuzz_trace_unmodelled();
    return actual;
  }
  lf_branch(frame.site, lf_binary(LF_OP_NE, place, nowhere));
  if (actual)
    lf_leave(&frame, lf_with(LF_OP_ADD, lf_resize(LF_OP_ZEXT, place, 64),
                             (uintptr_t)search.bytes - search.origin));
  return actual;
}

void lf_find_index(const struct lf_frame *frame, const char *origin, struct lf_text part,
                   struct lf_text word, bool takes_last, size_t actual) {
  const struct search search = {.bytes = part.bytes,
                                .size = part.size,
                                .takes_last = takes_last,
                                .word = word.bytes,
                                .word_size = word.size,
                                .origin = (uintptr_t)origin};
  // The arguments' labels are not those of `memmem`.
  find((struct lf_frame){.self = frame->self, .site = frame->site}, search,
       actual == SIZE_MAX ? NULL : (char *)origin + actual);
}

static struct search in_text(const char *text, int byte, bool takes_last) {
  return (struct search){text, reach(text, MOST_BYTES), true, takes_last, NULL, 0, byte, 0};
}

void *__wrap_memchr(const char *bytes, int byte, size_t size) {
  const struct lf_frame frame = LF_ENTER(__wrap_memchr);
  lf_pin(frame.site, frame.labels[2], size);
  char *actual = __real_memchr(bytes, byte, size);
  // The size may be larger than the object, as long as the byte is in it.
  const size_t known = actual ? (size_t)(actual - bytes) + 1 : size;
  return find(frame, (struct search){.bytes = bytes, .size = known, .byte = byte}, actual);
}

char *__wrap_strchr(const char *text, int byte) {
  return find(LF_ENTER(__wrap_strchr), in_text(text, byte, false), __real_strchr(text, byte));
}

char *__wrap_strrchr(const char *text, int byte) {
  return find(LF_ENTER(__wrap_strrchr), in_text(text, byte, true), __real_strrchr(text, byte));
}

char *__wrap_strstr(const char *text, const char *word) {
  struct search search = in_text(text, 0, false);
  search.word = word, search.word_size = length(word, SIZE_MAX);
  return find(LF_ENTER(__wrap_strstr), search, __real_strstr(text, word));
}

void *__wrap_memmem(const void *bytes, size_t size, const void *word, size_t word_size) {
  const struct search search = {.bytes = bytes, .size = size, .word = word, .word_size = word_size};
  return find(LF_ENTER(__wrap_memmem), search, __real_memmem(bytes, size, word, word_size));
}
