// Guards that mutation alone does not pass, each reading bytes of its own.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static unsigned char data[201];
// Not constants, so that the dictionary taken from the program does not hold them.
static volatile uint64_t key = 0x1122334455667788;
static char word[] = "open sesame", other_word[] = "Swordfish";

static uint64_t number(int at, int width, int big_endian) {
  uint64_t value = 0;
  for (int index = 0; index < width; index++)
    value |= (uint64_t)data[at + (big_endian ? width - 1 - index : index)] << 8 * index;
  return value;
}

int main(void) {
  if (fread(data, 1, 200, stdin) < 200) // target
    return 0;
  if ((uint32_t)number(0, 4, 0) == (uint32_t)key)
    abort(); // puzzle: little-endian
  if ((uint32_t)number(8, 4, 1) == (uint32_t)key)
    abort(); // puzzle: big-endian
  if (number(16, 8, 0) == key)
    abort(); // puzzle: eight bytes
  if (number(32, 4, 0) == key >> 32)
    abort(); // puzzle: narrower than the comparison
  if (number(40, 4, 0) > (uint32_t)key && number(40, 4, 0) < (uint32_t)key + 2)
    abort(); // puzzle: off by one
  switch ((uint32_t)(number(48, 4, 0))) {
  case 0x0badf00d:
    return 1;
  case 0x5eed1e55:
    if (number(52, 4, 1) == key >> 32)
      abort(); // puzzle: behind a switch
  }
  if (memcmp(data + 60, word, 11) == 0)
    abort(); // puzzle: memcmp
  if (strcasecmp((char *)data + 80, other_word) == 0)
    abort(); // puzzle: a whole string
  if (atoi((char *)data + 150) == (int)(key >> 36))
    abort(); // puzzle: decimal text
  return 0;
}
