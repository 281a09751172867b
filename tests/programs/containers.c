// Bugs in a reader of binary formats, each behind something that a plain mutation breaks. The
// first byte of the input chooses the format, and must be that of the argument if there is one.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint8_t in[1 << 16], plain[1 << 16];
static size_t length;
static volatile int sink;

static uint32_t number(const uint8_t *at, int width, int big_endian) {
  uint32_t value = 0;
  for (int index = 0; index < width; index++)
    value |= (uint32_t)at[big_endian ? width - 1 - index : index] << 8 * index;
  return value;
}

static uint32_t hash(const uint8_t *at, size_t size, uint32_t value) {
  while (size--)
    value = (value << 5 | value >> 27) * 0x9e3779b1 + *at++;
  return value;
}

// A record is a type, a length and its content. Type 1 holds others, and one of those must be "++".
static int names, long_names, copies, is_closed;

static void walk(const uint8_t *at, const uint8_t *end, int depth) {
  while (end - at >= 4) {
    const uint32_t type = number(at, 2, 0), size = number(at + 2, 2, 0);
    if (size > end - (at += 4))
      exit(1);
    if (type == 1 && depth < 3) {
      is_closed = 0;
      walk(at, at + size, depth + 1);
      if (!is_closed)
        exit(1);
      is_closed = 0;
    }
    if (type == 0x2b2b)
      is_closed = 1;
    names += (type == 3) * (depth == 3);
    long_names += (type == 3) * (depth == 3) * (size > 300);
    copies += (type == 4) * (size == 301);
    at += size;
  }
}

static void nested(void) {
  walk(in + 1, in + length, 0);
  if (!is_closed)
    return;
  if (names) // a branch of its own, so that a whole seed stays favoured
    sink++;
  if (long_names)
    abort(); // lengths
  if (copies > 20)
    abort(); // records
}

static int has_password(const uint8_t *text) {
  if (number(text, 4, 0) != 0x7e11a9c3)
    return 0;
  sink++;
  return number(text + 8, 4, 1) == 0x51deca25;
}

// Twelve bytes and their hash, and then another hash over both.
static void summed(void) {
  if (number(in + 17, 4, 1) != hash(in + 1, 16, 7) || number(in + 13, 4, 0) != hash(in + 1, 12, 9))
    return;
  if (has_password(in + 1))
    abort(); // checksums
}

int uncompress(uint8_t *, unsigned long *, const uint8_t *, unsigned long);
unsigned long crc32(unsigned long, const uint8_t *, unsigned);
void *gzdopen(int, const char *);
int gzread(void *, void *, unsigned), gzclose(void *);

// As a chunk of a PNG.
static void chunk(void) {
  const uint32_t size = number(in + 1, 4, 1);
  unsigned long room = sizeof plain;
  if (size > length || size + 17 > length || memcmp(in + 13 + size, "IEND", 4) != 0)
    return;
  if (number(in + 9 + size, 4, 1) != crc32(0, in + 5, size + 4))
    return;
  if (uncompress(plain, &room, in + 9, size) == 0 && has_password(plain))
    abort(); // streams
}

static void gzipped(void) {
  FILE *copy = tmpfile();
  fwrite(in, 1, length, copy);
  rewind(copy);
  void *stream = gzdopen(dup(fileno(copy)), "r");
  const int size = gzread(stream, plain, sizeof plain);
  fclose(copy);
  if (gzclose(stream) == 0 && size > 0 && has_password(plain))
    abort(); // gzip
}

// No branch tells how near a text is to a well-formed character of six bytes.
static void characters(void) {
  int found = 0;
  for (const uint8_t *at = in; at < in + length; at++) {
    int wrong = (at[0] ^ 0xfc) >> 1;
    for (int index = 1; index < 6; index++)
      wrong |= (at[index] ^ 0x80) >> 6;
    found |= (wrong - 1) >> 8;
  }
  if (found)
    abort(); // characters
}

int main(int argc, char **argv) {
  length = fread(in, 1, sizeof in, stdin);
  if (argc > 1 && in[0] != *argv[1])
    return 1;
  if (in[0] == 'N')
    nested();
  if (in[0] == 'S')
    summed();
  if (in[0] == 'C')
    chunk();
  if (in[0] == 0x1f && in[1] == 0x8b)
    gzipped();
  if (in[0] == 'U')
    characters();
  return 0;
}
