#include "replacements.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PLACES = 8 }; // of one operand; beyond that, a random sample

struct search {
  const struct lf_coloured_pair *inputs;
  struct lf_random *random;
  lf_replacement_sink sink;
  void *context;

  bool ignores_case;
  uint32_t offsets[MOST_PLACES];
  uint32_t places;
};

static bool is_at(const struct search *search, const uint8_t *at,
                  const struct lf_operand *operand) {
  for (unsigned index = 0; index < operand->length; index++) {
    const uint8_t byte = operand->bytes[index];
    if (at[index] != byte &&
        !(search->ignores_case && byte < 128 && isalpha(byte) && at[index] == (byte ^ ('a' - 'A'))))
      return false;
  }
  return true;
}

static const uint8_t *next_place(const struct search *search, const uint8_t *at, const uint8_t *end,
                                 const struct lf_operand *operand) {
  if (!search->ignores_case)
    return memmem(at, end - at, operand->bytes, operand->length);
  for (; end - at >= operand->length; at++)
    if (is_at(search, at, operand))
      return at;
  return NULL;
}

// Fills in the places where each input holds its own value of an operand.
static bool locate(struct search *search, const struct lf_operand *plain,
                   const struct lf_operand *coloured) {
  const struct lf_coloured_pair *inputs = search->inputs;
  const uint8_t *end = inputs->plain + inputs->length;
  search->places = 0;
  if (plain->length == 0)
    return false;
  // Search the coloured input, where matches are few.
  const struct lf_operand *key = coloured->length ? coloured : plain;
  const uint8_t *text = coloured->length ? inputs->coloured : inputs->plain;
  for (const uint8_t *at = text; (at = next_place(search, at, text + inputs->length, key)); at++) {
    const uint8_t *other = inputs->plain + (at - text);
    if (end - other < plain->length || !is_at(search, other, plain))
      continue;
    const uint32_t count = ++search->places;
    const uint32_t slot = count <= MOST_PLACES ? count - 1 : lf_random_below(search->random, count);
    if (slot < MOST_PLACES)
      search->offsets[slot] = at - text;
  }
  return search->places > 0;
}

static void propose(const struct search *search, const uint8_t *bytes, uint8_t length,
                    uint8_t old_length) {
  struct lf_replacement replacement = {.length = length, .places = search->places};
  memcpy(replacement.bytes, bytes, length);
  for (uint32_t index = 0; index < lf_min(search->places, MOST_PLACES); index++) {
    replacement.offset = search->offsets[index];
    replacement.old_length = lf_min(old_length, search->inputs->length - replacement.offset);
    search->sink(search->context, &replacement);
  }
}

// Integers

struct integers {
  uint64_t plain, coloured, wanted;
  unsigned width;
  bool is_order;
};

static uint64_t low_bytes(uint64_t value, unsigned width) {
  return width < 8 ? value & ((UINT64_C(1) << (8 * width)) - 1) : value;
}

static int64_t signed_value(uint64_t value, unsigned width) {
  const unsigned unused_bits = 64 - 8 * width;
  return (int64_t)(value << unused_bits) >> unused_bits;
}

// Whether a value of `width` bytes could have been widened from `narrow` bytes.
static bool fits(uint64_t value, unsigned width, unsigned narrow) {
  return low_bytes(value, narrow) == value ||
         signed_value(value, narrow) == signed_value(value, width);
}

static struct lf_operand as_binary(uint64_t value, unsigned width, bool big_endian) {
  struct lf_operand operand = {.length = width};
  lf_write_integer(operand.bytes, width, big_endian, value);
  return operand;
}

static struct lf_operand as_decimal(uint64_t value, unsigned width, bool is_signed) {
  struct lf_operand operand = {0};
  char *text = (char *)operand.bytes;
  operand.length = is_signed
                       ? snprintf(text, LF_OPERAND_BYTES, "%" PRId64, signed_value(value, width))
                       : snprintf(text, LF_OPERAND_BYTES, "%" PRIu64, low_bytes(value, width));
  return operand;
}

typedef struct lf_operand (*encoding)(uint64_t value, unsigned width, bool variant);

// The wanted value, and its neighbours where the comparison is of order or already holds.
static void try_encoding(struct search *search, const struct integers *values, encoding encode,
                         unsigned width, bool variant) {
  const struct lf_operand plain = encode(values->plain, width, variant);
  const struct lf_operand coloured = encode(values->coloured, width, variant);
  if (!locate(search, &plain, &coloured))
    return;
  const int reach = values->is_order || values->plain == values->wanted;
  for (int step = -reach; step <= reach; step++) {
    const struct lf_operand wanted = encode(values->wanted + step, width, variant);
    if (values->wanted + step != values->plain)
      propose(search, wanted.bytes, wanted.length, plain.length);
  }
}

static void replace_integer(struct search *search, const struct integers *values) {
  static const uint8_t widths[] = {8, 4, 3, 2, 1};
  for (size_t index = 0; index < LF_COUNT(widths); index++) {
    const unsigned width = widths[index];
    if (width > values->width || !fits(values->plain, values->width, width) ||
        !fits(values->coloured, values->width, width) ||
        !fits(values->wanted, values->width, width))
      continue;
    try_encoding(search, values, as_binary, width, false);
    if (width > 1)
      try_encoding(search, values, as_binary, width, true);
  }
  if (values->width == 1)
    return;
  try_encoding(search, values, as_decimal, values->width, true);
  if (signed_value(values->plain | values->wanted, values->width) < 0)
    try_encoding(search, values, as_decimal, values->width, false);
}

// Bytes

// A binary format may store a string's length just before it, in up to four bytes.
static void propose_with_length(const struct search *search, uint32_t offset, uint8_t old_length,
                                const struct lf_operand *wanted) {
  const uint8_t *text = search->inputs->plain + offset;
  uint8_t back = 1;
  while (back < lf_min(offset, LF_MOST_LENGTH_BYTES) && text[-back] == 0)
    back++;
  if (offset == 0 || text[-back] != old_length || wanted->length == old_length)
    return;
  struct lf_replacement replacement = {.offset = offset - back,
                                       .places = search->places,
                                       .old_length = back + old_length,
                                       .length = back + wanted->length,
                                       .bytes = {wanted->length}};
  memcpy(replacement.bytes + back, wanted->bytes, wanted->length);
  search->sink(search->context, &replacement);
}

static void replace_string(const struct search *search, uint8_t old_length,
                           const struct lf_operand *wanted, bool is_key) {
  propose(search, wanted->bytes, wanted->length, old_length);
  bool may_end_in_nul = !is_key;
  for (uint32_t index = 0; index < lf_min(search->places, MOST_PLACES); index++) {
    const uint32_t end = search->offsets[index] + old_length;
    may_end_in_nul |= end < search->inputs->length && search->inputs->plain[end] == 0;
    propose_with_length(search, search->offsets[index], old_length, wanted);
  }
  uint8_t terminated[LF_OPERAND_BYTES + 1] = {0};
  memcpy(terminated, wanted->bytes, wanted->length);
  if (may_end_in_nul)
    propose(search, terminated, wanted->length + 1, wanted->length + 1);
}

// An empty string is found nowhere, but most often the input has ended before it.
static void propose_as_last_word(struct search *search, const struct lf_operand *wanted) {
  const struct lf_coloured_pair *inputs = search->inputs;
  search->places = 1;
  search->offsets[0] =
      inputs->length - (inputs->length && inputs->plain[inputs->length - 1] == '\n');
  propose(search, wanted->bytes, wanted->length, 0);
}

// A container has many keys, so each gets only the likeliest replacements.
static void replace_bytes(struct search *search, struct lf_operand plain,
                          struct lf_operand coloured, const struct lf_operand *wanted,
                          uint8_t flags) {
  const bool is_key = flags & LF_COMPARES_KEY;
  if (plain.length == wanted->length && memcmp(plain.bytes, wanted->bytes, plain.length) == 0)
    return;
  if (is_key && plain.length == 0)
    propose_as_last_word(search, wanted);
  // The program may have changed a word's case.
  search->ignores_case = flags & LF_COMPARES_STRINGS;
  // The operand may run on past what came from the input, so ever shorter starts of it are tried.
  while (plain.length > 0 && !locate(search, &plain, &coloured)) {
    plain.length = is_key ? 0 : plain.length / 2;
    search->ignores_case = false;
    coloured.length = lf_min(coloured.length, plain.length);
  }
  if (plain.length == 0)
    return;
  if (!is_key)
    propose(search, wanted->bytes, wanted->length, wanted->length);
  if (flags & LF_COMPARES_STRINGS)
    replace_string(search, plain.length, wanted, is_key);
}

static uint64_t integer_of(const struct lf_operand *operand) {
  return lf_read_integer(operand->bytes, lf_min(operand->length, 8), false);
}

static void replace(struct search *search, uint8_t flags, const struct lf_operand *plain,
                    const struct lf_operand *coloured, const struct lf_operand *wanted) {
  if (lf_max(lf_max(plain->length, coloured->length), wanted->length) > LF_OPERAND_BYTES)
    return; // the program wrote over its log
  if (flags & LF_COMPARES_BYTES)
    replace_bytes(search, *plain, *coloured, wanted, flags);
  else if (plain->length >= 1 && plain->length <= 8)
    replace_integer(search,
                    &(struct integers){integer_of(plain), integer_of(coloured), integer_of(wanted),
                                       plain->length, flags & LF_COMPARES_ORDER});
}

void lf_find_replacements(const struct lf_coloured_pair *inputs, const struct lf_comparison *plain,
                          const struct lf_comparison *coloured, struct lf_random *random,
                          lf_replacement_sink sink, void *context) {
  struct search search = {.inputs = inputs, .random = random, .sink = sink, .context = context};
  replace(&search, plain->flags, &plain->left, &coloured->left, &plain->right);
  if (!(plain->flags & LF_COMPARES_CONSTANT))
    replace(&search, plain->flags, &plain->right, &coloured->right, &plain->left);
}
