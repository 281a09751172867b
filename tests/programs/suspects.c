// Each line that analysers warn of says whether it can really happen. After a change, run
// tests/jobs/record.sh.
#include <stdio.h>
#include <stdlib.h>

volatile int sink;

static void divide(const unsigned char *in) {
  int parts = 0;
  if (in[1] != 'z')
    parts = 2;
  sink = 100 / parts; // true division
}

static void divide_safely(const unsigned char *in) {
  int parts = 0;
  if (in[1] * in[1] % 4 != 2)
    parts = 2;
  sink = 100 / parts; // false division
}

static void use_freed(const unsigned char *in) {
  char *block = calloc(4, 1);
  if (in[1] == 'f')
    free(block);
  sink = block ? block[0] : 0; // true use
  if (in[1] != 'f')
    free(block);
}

static void leak(const unsigned char *in) {
  char *block = malloc(8);
  if (in[1] == 'k' && in[2] == '!')
    return; // true leak
  free(block);
}

static void leak_never(const unsigned char *in) {
  char *block = malloc(8);
  if (in[1] * in[1] % 4 == 3)
    return; // false leak
  free(block);
}

static void read_unset(const unsigned char *in) {
  int value;
  if (in[1] != 'u')
    value = 1;
  sink = value; // unset
}

void unused(void) {
  int *nowhere = NULL;
  *nowhere = 1; // dead
}

static void (*const checks[])(const unsigned char *) = {divide, divide_safely, use_freed,
                                                        leak,   leak_never,    read_unset};

int main(void) {
  unsigned char in[4] = {0};
  if (fread(in, 1, sizeof in, stdin) > 0)
    checks[in[0] % 6](in);
  return 0;
}
