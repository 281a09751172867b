// Runs a libFuzzer harness on one file, for compilers that have no libFuzzer.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv) {
  FILE *file = fopen(argv[argc - 1], "rb");
  if (!file)
    return 2;
  fseek(file, 0, SEEK_END);
  size_t size = (size_t)ftell(file);
  rewind(file);
  uint8_t *data = malloc(size);
  LLVMFuzzerTestOneInput(data, fread(data, 1, size, file));
  free(data);
  return fclose(file);
}
