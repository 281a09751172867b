// Faults that AddressSanitizer does not see, and their harmless twins.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// These have no bitcode.
void library_fill(char *buffer, size_t size);
char *library_text(void);
void library_each(int (*visit)(const char *));

static volatile int sink;

static int decide(int value) {
  return value > 3 ? sink++ : 0; // unset argument
}

static int visit(const char *text) {
  return text[0] == 'x' ? sink++ : 0; // callback
}

static void dirty_the_stack(void) {
  volatile char junk[4096];
  (void)junk;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 8)
    return 0;
  int number, local;
  memcpy(&number, data + 4, sizeof number);
  char filled[16], *block = malloc(8), *text = library_text();
  library_fill(filled, sizeof filled);
  dirty_the_stack();
  library_each(visit);
  sink += filled[3] == 'x' ? strlen(filled) : 0; // library's buffer
  sink += text[1] == 'x' ? strlen(text) : 0; // library's block
  if (data[0] != 'L')
    local = 1;
  decide(local);
  memset(block, 0, data[0] == 'H' ? 4 : 8);
  if (block[6]) // unset block
    sink++;
  if (data[0] == 'M')
    sink = (number & 0xffff) * 32769 + 1; // product
  sink = (unsigned)number * 32769u; // wraps
  if (data[0] == 'S')
    sink = 1u << data[1] % 33; // too far
  if (data[0] == 'B')
    sink = data[1] << 24; // sign bit
  sink = (uint32_t)data[1] << 24; // cast
  free(block);
  free(text);
  return 0;
}
