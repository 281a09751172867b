// Guards for the solver, each before a bug. Valid C and C++; reads the file named, or else stdin.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __cplusplus
#include <fstream>
#include <iostream>
#endif

static unsigned char in[96];
volatile int sink;

static uint32_t word(int at) {
  uint32_t value;
  memcpy(&value, in + at, sizeof value);
  return value;
}

static uint64_t wide(int at) { return (uint64_t)word(at + 4) << 32 | word(at); }

static void chain(void) {
  if (word(0) == 0x4c454f21)
    if (wide(4) == 0x1122334455667788)
      if (word(12) == 0xc0ffee42)
        if (wide(16) == 0xfedcba9876543210)
          abort(); // chain
}

static void product(void) {
  uint32_t value = word(24) * 2654435761u;
  if (((value << 7 | value >> 25) ^ value >> 11) == 0x6b5ea6ab)
    abort(); // product
}

// Fletcher's two sums. One alone has 4,081 values, and falls by chance.
static void checksum(void) {
  unsigned sum = 0, sum_of_sums = 0;
  for (int at = 28; at < 44; at++)
    sum_of_sums += sum += in[at];
  if ((sum_of_sums << 16 | sum) == 0x5b140afe)
    abort(); // checksum
}

static void password(void) {
  char text[9] = {0};
  for (int at = 0; at < 8; at++)
    text[at] = (in[44 + at] ^ 0x5a) + 3 * at;
  if (strcmp(text, "open up!") == 0)
    abort(); // string
}

static void record(void) {
  uint32_t length = (uint32_t)in[52] << 24 | in[53] << 16 | in[54] << 8 | in[55];
  if (length * 12 + 20 == 0x1e0f0224)
    abort(); // length
}

static void ratio(void) {
  uint32_t divisor = word(56) * 77777 - 0x1badb002;
  sink = 1000 / divisor; // divisor
}

static void read_input(const char *path) {
#ifdef __cplusplus
  std::ifstream file(path ? path : "", std::ios::binary);
  (path ? static_cast<std::istream &>(file) : std::cin).read((char *)in, sizeof in);
#else
  fread(in, 1, sizeof in, path ? fopen(path, "rb") : stdin);
#endif
}

int main(int argc, char **argv) {
  read_input(argv[1]);
  chain();
  product();
  checksum();
  password();
  record();
  ratio();
  if (argc == 99)
    sink = 1; // never
}
