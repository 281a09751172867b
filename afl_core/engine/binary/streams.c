#include "streams.h"

#include <string.h>

enum { LAST_STORED_BLOCK = 1, BLOCK_HEADER_BYTES = 5, LONGEST_TRAILER = 8 };
enum { MOST_BLOCKS = 16 }; // that are summed in one input; a guess

static uint32_t adler32(struct lf_bytes bytes) {
  enum { MODULUS = 65521 };
  uint64_t low = 1, high = 0; // a block is too short to overflow them
  for (uint32_t index = 0; index < bytes.length; index++) {
    low += bytes.data[index];
    high += low;
  }
  return high % MODULUS << 16 | low % MODULUS;
}

static uint32_t crc32(struct lf_bytes bytes) {
  uint32_t crc = UINT32_MAX;
  for (uint32_t index = 0; index < bytes.length; index++) {
    crc ^= bytes.data[index];
    for (unsigned bit = 0; bit < 8; bit++)
      crc = crc >> 1 ^ (0xedb88320 & -(crc & 1));
  }
  return ~crc;
}

// Returns its length, or 0 if the input has no room for it.
static uint32_t make_trailer(const struct lf_span *span, struct lf_bytes input, uint8_t *trailer) {
  const struct lf_bytes content = {input.data + span->start, span->end - span->start};
  const uint32_t length = span->stream == LF_ZLIB ? 4 : LONGEST_TRAILER;
  if (content.length > UINT16_MAX || span->end + length > input.length)
    return 0;
  if (span->stream == LF_ZLIB)
    lf_write_integer(trailer, length, true, adler32(content));
  else
    lf_write_integer(trailer, length, false, (uint64_t)content.length << 32 | crc32(content));
  return length;
}

static void add_if_sealed(struct lf_layout *layout, struct lf_span span, struct lf_bytes input) {
  uint8_t trailer[LONGEST_TRAILER];
  const uint32_t length = make_trailer(&span, input, trailer);
  if (!length || memcmp(trailer, input.data + span.end, length) != 0)
    return;
  uint32_t index = 0;
  while (index < layout->count && layout->spans[index].field != span.field)
    index++;
  if (index < layout->count)
    layout->spans[index] = span;
  else
    lf_layout_add(layout, span);
}

void lf_find_streams(struct lf_layout *layout, struct lf_bytes input) {
  uint32_t blocks = 0;
  for (uint32_t at = 0; at + BLOCK_HEADER_BYTES < input.length && blocks < MOST_BLOCKS; at++) {
    const uint8_t *header = input.data + at;
    if (header[0] != LAST_STORED_BLOCK || (header[1] ^ header[3]) != UINT8_MAX ||
        (header[2] ^ header[4]) != UINT8_MAX)
      continue;
    blocks++;
    struct lf_span span = {.field = at + 1, .start = at + BLOCK_HEADER_BYTES, .width = 2};
    span.end = span.start + lf_read_integer(header + 1, span.width, false);
    for (int stream = LF_ZLIB; stream <= LF_GZIP; stream++) {
      span.stream = stream;
      add_if_sealed(layout, span, input);
    }
  }
}

// One that is inside another was found after it.
void lf_seal_streams(const struct lf_layout *layout, struct lf_bytes input) {
  for (uint32_t left = layout->count; left > 0; left--) {
    const struct lf_span *span = &layout->spans[left - 1];
    const uint32_t length = span->end - span->start;
    if (span->stream && span->field + 4 == span->start &&
        make_trailer(span, input, input.data + span->end))
      lf_write_integer(input.data + span->field, 4, false, ~length << 16 | length);
  }
}
