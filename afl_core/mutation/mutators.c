#include "mutators.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_STEP = 35, LONGEST_BLOCK = 4096, LONGEST_NUMBER = 18 };

static uint32_t below(struct lf_mutation *input, uint32_t bound) {
  return lf_random_below(input->random, bound);
}

static bool one_in(struct lf_mutation *input, uint32_t odds) { return below(input, odds) == 0; }

// From 1 to `most`, which is at least 1; mostly short.
static uint32_t block_length(struct lf_mutation *input, uint32_t most) {
  static const uint16_t scales[] = {4, 4, 8, 16, 16, 32, 32, 64, 128, 128, 512, LONGEST_BLOCK};
  return 1 + below(input, lf_min(most, scales[below(input, LF_COUNT(scales))]));
}

// Where a block of `length` bytes fits.
static uint32_t place(struct lf_mutation *input, uint32_t length) {
  return below(input, input->length - length + 1);
}

bool lf_replace(struct lf_mutation *input, uint32_t offset, uint32_t old_length,
                const uint8_t *bytes, uint32_t length) {
  if (length > input->capacity - (input->length - old_length))
    return false;
  uint8_t *at = input->data + offset;
  if (length != old_length)
    memmove(at + length, at + old_length, input->length - offset - old_length);
  if (bytes)
    memcpy(at, bytes, length);
  input->length += length - old_length;
  if (input->on_resize && length != old_length)
    input->on_resize(input, offset, old_length, length);
  return true;
}

static bool insert(struct lf_mutation *input, const uint8_t *bytes, uint32_t length) {
  return lf_replace(input, place(input, 0), 0, bytes, length);
}

static bool overwrite(struct lf_mutation *input, const uint8_t *bytes, uint32_t length) {
  if (length > input->length)
    return false;
  memmove(input->data + place(input, length), bytes, length);
  return true;
}

// Single bytes

static bool flip_bit(struct lf_mutation *input) {
  if (input->length)
    input->data[place(input, 1)] ^= 1U << below(input, 8);
  return input->length;
}

static bool random_byte(struct lf_mutation *input) {
  if (input->length)
    input->data[place(input, 1)] ^= 1 + below(input, UINT8_MAX);
  return input->length;
}

// Integers

typedef uint64_t (*integer_change)(struct lf_mutation *, uint64_t value, unsigned width);

static bool change_integer(struct lf_mutation *input, integer_change change) {
  static const uint8_t widths[] = {1, 1, 1, 1, 2, 2, 2, 4, 4, 4, 8};
  const unsigned width = widths[below(input, LF_COUNT(widths))];
  if (width > input->length)
    return false;
  uint32_t offset = place(input, width);
  if (one_in(input, 2)) // fields are often aligned
    offset -= offset % lf_min(width, 4);
  const bool big_endian = one_in(input, 2);
  const uint64_t value = lf_read_integer(input->data + offset, width, big_endian);
  lf_write_integer(input->data + offset, width, big_endian, change(input, value, width));
  return true;
}

static uint64_t nearby(struct lf_mutation *input, uint64_t value, unsigned width) {
  (void)width;
  const uint64_t step = 1 + below(input, one_in(input, 2) ? 2 : LARGEST_STEP);
  return one_in(input, 2) ? value + step : value - step;
}

// Zero, the ends of the signed and unsigned ranges, powers of two, and their neighbours.
static uint64_t boundary(struct lf_mutation *input, uint64_t value, unsigned width) {
  static const uint16_t round_numbers[] = {10, 100, 1000, 10000};
  switch (below(input, 8)) {
  case 0:
    return 0;
  case 1:
    return below(input, 3) - UINT64_C(1);
  case 2:
    return (UINT64_C(1) << (8 * width - 1)) - below(input, 2);
  case 3:
    return one_in(input, 4) ? round_numbers[below(input, LF_COUNT(round_numbers))]
                            : -(uint64_t)(1 + below(input, LARGEST_STEP));
  case 4:
    return below(input, LARGEST_STEP);
  case 5:
    return one_in(input, 2) ? nearby(input, input->length, width) : ~value + below(input, 2);
  default:
    return (UINT64_C(1) << below(input, 8 * width)) + below(input, 3) - 1;
  }
}

static uint64_t scaled(struct lf_mutation *input, uint64_t value, unsigned width) {
  const unsigned shift = 1 + below(input, 4);
  if (one_in(input, 3))
    return lf_random_next(input->random) >> (63 - below(input, 8 * width));
  return one_in(input, 2) ? value << shift : value >> shift;
}

static bool add_to_integer(struct lf_mutation *input) { return change_integer(input, nearby); }
static bool boundary_integer(struct lf_mutation *input) { return change_integer(input, boundary); }
static bool scale_integer(struct lf_mutation *input) { return change_integer(input, scaled); }

static bool change_number_text(struct lf_mutation *input) {
  uint32_t start = below(input, input->length);
  while (start < input->length && !isdigit(input->data[start]))
    start++;
  uint32_t end = start;
  uint64_t value = 0;
  while (end < input->length && end - start < LONGEST_NUMBER && isdigit(input->data[end]))
    value = value * 10 + (input->data[end++] - '0');
  if (start == end)
    return false;
  static const integer_change changes[] = {nearby, boundary, scaled};
  value = changes[below(input, LF_COUNT(changes))](input, value, one_in(input, 4) ? 8 : 4);
  char text[24];
  const int length = snprintf(text, sizeof text, "%" PRId64, (int64_t)value);
  return lf_replace(input, start, end - start, (const uint8_t *)text, length);
}

// Characters

enum { LONGEST_CHARACTER = 6, CONTINUATION = 0x80, CONTINUATION_BITS = 6 };

static bool is_continuation(uint8_t byte) { return (byte & 0xc0) == CONTINUATION; }

// In UTF-8 as it was first defined, with up to 31 bits, which many decoders still take.
static uint32_t encode_character(uint32_t code, uint32_t least_length, uint8_t *bytes) {
  uint32_t length = lf_max(2, least_length);
  while (code >> (5 * length + 1))
    length++;
  for (uint32_t index = length - 1; index > 0; index--, code >>= CONTINUATION_BITS)
    bytes[index] = CONTINUATION | (code & 0x3f);
  bytes[0] = (uint8_t)(0xff00 >> length) | code;
  return length;
}

// Random bytes hardly ever make a well-formed character of several bytes. This puts one in place of
// up to four others, and now and then in a longer form than it needs.
static bool write_character(struct lf_mutation *input) {
  static const uint32_t special[] = {0xd800, 0xdfff, 0xfeff, 0xfffd, 0x10ffff, 0x110000};
  const uint32_t code = one_in(input, 4) ? special[below(input, LF_COUNT(special))]
                                         : (2U << below(input, 31)) - 1 - below(input, 2);
  uint8_t bytes[LONGEST_CHARACTER];
  const uint32_t length =
      encode_character(code, one_in(input, 8) ? below(input, sizeof bytes + 1) : 0, bytes);
  const uint32_t start = place(input, 0);
  uint32_t end = start;
  for (uint32_t left = below(input, 5); left > 0 && end < input->length; left--)
    do
      end++;
    while (end < input->length && is_continuation(input->data[end]));
  return lf_replace(input, start, end - start, bytes, length);
}

// Blocks

static uint8_t filler(struct lf_mutation *input) {
  if (input->length && one_in(input, 3))
    return input->data[place(input, 1)];
  return one_in(input, 2) ? below(input, UINT8_MAX + 1) : below(input, 2) * UINT8_MAX;
}

static bool fill_block(struct lf_mutation *input) {
  if (!input->length)
    return false;
  const uint32_t length = block_length(input, input->length);
  const uint8_t byte = filler(input);
  memset(input->data + place(input, length), byte, length);
  return true;
}

static bool copy_block(struct lf_mutation *input) {
  if (input->length < 2)
    return false;
  const uint32_t length = block_length(input, input->length - 1);
  return overwrite(input, input->data + place(input, length), length);
}

static void swap_bytes(uint8_t *left, uint8_t *right) {
  const uint8_t held = *left;
  *left = *right;
  *right = held;
}

static bool swap_blocks(struct lf_mutation *input) {
  if (input->length < 2)
    return false;
  const uint32_t length = block_length(input, input->length / 2);
  uint8_t *left = input->data + place(input, length);
  uint8_t *right = input->data + place(input, length);
  for (uint32_t index = 0; index < length; index++)
    swap_bytes(left + index, right + index);
  return true;
}

static bool shuffle_block(struct lf_mutation *input) {
  if (input->length < 2)
    return false;
  const uint32_t length = 2 + below(input, lf_min(input->length - 1, 7));
  uint8_t *block = input->data + place(input, length);
  for (uint32_t left = length; left > 1; left--)
    swap_bytes(block + left - 1, block + below(input, left));
  return true;
}

static bool delete_block(struct lf_mutation *input) {
  if (input->length < 2)
    return false;
  const uint32_t length = block_length(input, input->length - 1);
  return lf_replace(input, place(input, length), length, NULL, 0);
}

static bool cut_tail(struct lf_mutation *input) {
  if (input->length < 2)
    return false;
  const uint32_t length = block_length(input, input->length - 1);
  return lf_replace(input, input->length - length, length, NULL, 0);
}

static bool insert_new_at(struct lf_mutation *input, uint32_t offset) {
  const uint32_t length = block_length(input, LONGEST_BLOCK);
  const uint8_t byte = filler(input);
  const bool is_random = one_in(input, 2);
  if (!lf_replace(input, offset, 0, NULL, length))
    return false;
  for (uint32_t index = 0; index < length; index++)
    input->data[offset + index] = is_random ? below(input, UINT8_MAX + 1) : byte;
  return true;
}

static bool insert_block(struct lf_mutation *input) {
  return insert_new_at(input, place(input, 0));
}

static bool extend_tail(struct lf_mutation *input) { return insert_new_at(input, input->length); }

static bool clone_block(struct lf_mutation *input) {
  if (!input->length)
    return false;
  uint8_t block[LONGEST_BLOCK];
  const uint32_t length = block_length(input, input->length);
  return insert(input, memcpy(block, input->data + place(input, length), length), length);
}

static bool repeat_block(struct lf_mutation *input) {
  if (!input->length)
    return false;
  const uint32_t length = block_length(input, lf_min(input->length, LONGEST_BLOCK / 2));
  const uint32_t offset = place(input, length);
  const uint32_t added = length * block_length(input, lf_min(LONGEST_BLOCK / length, 256));
  if (!lf_replace(input, offset + length, 0, NULL, added))
    return false;
  for (uint32_t index = 0; index < added; index++)
    input->data[offset + length + index] = input->data[offset + index];
  return true;
}

// Tokens

enum { LONGEST_INTEGER = 8 };

// The program's integers are stored little-endian, so short tokens of its are also tried reversed.
static bool use_token(struct lf_mutation *input,
                      bool (*put)(struct lf_mutation *, const uint8_t *, uint32_t)) {
  const struct lf_dictionary *user = &input->dictionaries[LF_USER_TOKENS];
  const struct lf_dictionary *program = &input->dictionaries[LF_PROGRAM_TOKENS];
  const struct lf_dictionary *source =
      user->count && (!program->count || !one_in(input, 3)) ? user : program;
  if (!source->count)
    return false;
  const struct lf_bytes token = source->tokens[below(input, source->count)];
  if (source == user || token.length > LONGEST_INTEGER || !one_in(input, 3))
    return put(input, token.data, token.length);
  uint8_t reversed[LONGEST_INTEGER];
  lf_write_integer(reversed, token.length, true, lf_read_integer(token.data, token.length, false));
  return put(input, reversed, token.length);
}

static bool insert_token(struct lf_mutation *input) { return use_token(input, insert); }
static bool overwrite_token(struct lf_mutation *input) { return use_token(input, overwrite); }

// Splicing

static struct lf_bytes partner_block(struct lf_mutation *input, uint32_t most) {
  const uint32_t length = block_length(input, lf_min(input->partner.length, most));
  return (struct lf_bytes){input->partner.data + below(input, input->partner.length - length + 1),
                           length};
}

static bool splice_insert(struct lf_mutation *input) {
  if (!input->partner.length)
    return false;
  const struct lf_bytes block = partner_block(input, LONGEST_BLOCK);
  return insert(input, block.data, block.length);
}

static bool splice_overwrite(struct lf_mutation *input) {
  if (!input->partner.length || !input->length)
    return false;
  const struct lf_bytes block = partner_block(input, input->length);
  return overwrite(input, block.data, block.length);
}

// Takes over, in the same place, something in which the partner differs.
static bool splice_difference(struct lf_mutation *input) {
  const uint32_t common = lf_min(input->length, input->partner.length);
  uint32_t offset = below(input, common);
  while (offset < common && input->data[offset] == input->partner.data[offset])
    offset++;
  if (offset == common)
    return false;
  memcpy(input->data + offset, input->partner.data + offset, block_length(input, common - offset));
  return true;
}

static bool splice_tail(struct lf_mutation *input) {
  const uint32_t common = lf_min(input->length, input->partner.length);
  if (common < 2)
    return false;
  const uint32_t offset = 1 + below(input, common - 1);
  return lf_replace(input, offset, input->length - offset, input->partner.data + offset,
                    input->partner.length - offset);
}

// The weights are guesses.
const struct lf_mutator lf_mutators[] = {
    {"flip_bit", flip_bit, 8, false},
    {"random_byte", random_byte, 10, false},
    {"add_to_integer", add_to_integer, 12, false},
    {"boundary_integer", boundary_integer, 18, false},
    {"scale_integer", scale_integer, 5, false},
    {"fill_block", fill_block, 2, false},
    {"copy_block", copy_block, 4, false},
    {"swap_blocks", swap_blocks, 1, false},
    {"shuffle_block", shuffle_block, 1, false},
    {"overwrite_token", overwrite_token, 5, false},
    {"splice_overwrite", splice_overwrite, 2, false},
    {"splice_difference", splice_difference, 4, false},
    {"change_number_text", change_number_text, 3, true},
    {"write_character", write_character, 3, true},
    {"delete_block", delete_block, 7, true},
    {"cut_tail", cut_tail, 2, true},
    {"insert_block", insert_block, 4, true},
    {"extend_tail", extend_tail, 3, true},
    {"clone_block", clone_block, 4, true},
    {"repeat_block", repeat_block, 2, true},
    {"insert_token", insert_token, 4, true},
    {"splice_insert", splice_insert, 3, true},
    {"splice_tail", splice_tail, 2, true},
};
const size_t lf_mutator_count = LF_COUNT(lf_mutators);

static const struct lf_mutator *pick(struct lf_mutation *input, bool may_move_bytes) {
  enum { HEAVIEST = 18 };
  for (;;) {
    const struct lf_mutator *mutator = &lf_mutators[below(input, LF_COUNT(lf_mutators))];
    if (below(input, HEAVIEST) < mutator->weight && (may_move_bytes || !mutator->moves_bytes))
      return mutator;
  }
}

bool lf_mutate_once(struct lf_mutation *input) { return pick(input, true)->apply(input); }

void lf_mutate(struct lf_mutation *input) {
  // Moving bytes breaks formats that hold offsets or lengths, so half the stacks leave it out.
  const bool may_move_bytes = !input->length || one_in(input, 2);
  // Up to 4 changes in a tiny input, and up to 64 in one of a few kilobytes.
  const uint32_t doublings = 3 + (input->length > 32) + (input->length > 256) +
                             (input->length > 1024) + (input->length > 2048);
  const uint32_t changes = 1U << below(input, doublings);
  for (uint32_t done = 0, tries = 0; done < changes && tries < 8 * changes; tries++)
    done += pick(input, may_move_bytes)->apply(input);
}
