// The program in the recorded folders. Its input is a letter and that command's operands.
#include <stdio.h>
#include <stdlib.h>

static int lookup(const unsigned char *in) {
  char *table = calloc(16, 1);
  int index = in[0] % 16; // the patch changes this
  int value = table[index]; // TARGET overflows once patched
  free(table);
  return value;
}

static int divide(const unsigned char *in) {
  return in[0] / (in[1] - 'z'); // TARGET
}

static int reuse(const unsigned char *in) {
  char *block = calloc(8, 1);
  if (in[0] == 'f')
    free(block);
  return block[1]; // TARGET
}

static int spin(const unsigned char *in) {
  volatile int rounds = 0;
  while (in[0] == 'o' && in[1] == 'n')
    rounds++; // TARGET
  return rounds;
}

static int allocate(const unsigned char *in) {
  void *block = malloc(in[0] == '!' ? 1ul << 40 : 1); // TARGET
  free(block);
  return block != NULL;
}

static int echo(const unsigned char *in) {
  if (in[0] * in[0] == 2)
    return 1; // TARGET that no input reaches
  return in[0]; // TARGET with no bug
}

int unused(void) {
  return 7; // TARGET that nothing calls
}

int main(int argc, char **argv) {
  unsigned char in[8] = {0};
  FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!file || fread(in, 1, sizeof in, file) == 0)
    return 1;
  fclose(file);
  switch (in[0]) {
  case 'L':
    return printf("%d\n", lookup(in + 1)) < 0;
  case 'D':
    return printf("%d\n", divide(in + 1)) < 0;
  case 'R':
    return printf("%d\n", reuse(in + 1)) < 0;
  case 'S':
    return printf("%d\n", spin(in + 1)) < 0;
  case 'A':
    return printf("%d\n", allocate(in + 1)) < 0;
  default:
    return printf("%d\n", echo(in + 1)) < 0;
  }
}
