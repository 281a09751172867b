// Faults near a target whose effects nothing reads, so that an optimiser would delete them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair {
  long first, second;
};

static char in[32] = "?a text of twenty bytes", table[8];
volatile int sink;

static void put(char *to, int index) {
  to[index] = 1; // BUG stack-buffer-overflow
}

static int ratio(int a, int b) {
  return a / b; // BUG FPE
}

static void fill_own(int size) {
  char own[8];
  for (int i = 0; i < size; i++)
    own[i] = in[i]; // BUG stack-buffer-overflow
}

static void through(int size) { fill_own(size); }

#define TEN(code) code code code code code code code code code code
static int large(int kind) {
  char own[8];
  TEN(TEN(sink++;))
  if (kind == 'L')
    own[kind - 'L' + 8] = 1; // BUG stack-buffer-overflow
  return kind;
}

static int handle(int kind) {
  char local[8], copy[8], *block, *dangling = local;
  struct pair pair;
  int unused;
  kind = large(kind); // TARGET
  if (kind == 'a')
    local[9] = 1; // BUG stack-buffer-overflow
  if (kind == 'b')
    table[kind - 'b' + 8] = 1; // BUG global-buffer-overflow
  if (kind == 'c')
    unused = "constant"[kind - 'c' + 9]; // BUG global-buffer-overflow
  if (kind == 'd')
    unused = 1 / (kind - 'd'); // BUG FPE
  if (kind == 'e')
    strcpy(copy, in); // BUG stack-buffer-overflow
  if (kind == 'f')
    memcpy(copy, in, strlen(in)); // BUG stack-buffer-overflow
  if (kind == 'g') {
    block = malloc(8);
    block[8] = 1; // BUG heap-buffer-overflow
    free(block);
  }
  if (kind == 'h') {
    block = malloc(8);
    free(block);
    unused = *block; // BUG heap-use-after-free
  }
  if (kind == 'i') {
    block = malloc(8);
    free(block);
    free(block); // BUG double-free
  }
  if (kind == 'j') {
    block = memset(malloc(8), 'x', 8);
    unused = strlen(block) == 0; // BUG heap-buffer-overflow
  }
  if (kind == 'k') {
    block = malloc(8);
    pair = *(struct pair *)block; // BUG heap-buffer-overflow
  }
  if (kind == 'l') {
    {
      char inner = 0;
      dangling = &inner;
    }
    *dangling = 1; // BUG stack-use-after-scope
  }
  if (kind == 'm')
    put(local, 8);
  if (kind == 'n')
    ratio(1, kind - 'n');
  if (kind == 'o')
    through(9);
  return kind == 'p' ? 8 : 0; // NEVER TRIGGERED
}

// Enough code for a job to split the program.
void bulk(void) { TEN(TEN(TEN(sink++;))) }

int main(void) {
  char marks[8];
  marks[handle(getchar())] = 1; // BUG stack-buffer-overflow
}
