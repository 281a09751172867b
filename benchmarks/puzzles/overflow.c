// Shows that a fuzzer is set up well. Its bug needs AddressSanitizer and, with -DMAGIC,
// comparison feedback too.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile int depth;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint32_t word = 0;
  if (size < 6)
    return 0;
  if (data[0] >> 5 != 5)
    return 0;
  depth = 1;
  if (data[1] >> 5 != 6)
    return 0;
  depth = 2;
  memcpy(&word, data + 2, sizeof word);
#ifdef MAGIC
  if (word != 0x9d2c5680)
    return 0;
#endif
  char *volatile block = malloc(8);
#line 100
  block[8] = 1;
  free(block);
  return 0;
}

#ifndef HARNESS
int main(int argc, char **argv) {
  uint8_t data[64];
  FILE *file = fopen(argv[argc - 1], "rb");
  return LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, file));
}
#endif
