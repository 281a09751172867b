// A parser written by hand. Each bug needs some of its words, and then a first byte of its own.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile int sink;
static int deep, quiet, tidy;
static const struct {
  const char *name;
  int *flag;
} table[] = {{"deep", &deep}, {"quiet", &quiet}, {"tidy", &tidy}};

static int same(const char *left, const char *right) {
  while (*left && *left == *right)
    left++, right++;
  return *left == *right;
}

int main(int argc, char **argv) {
  if (argc < 3)
    return 2;
  const char *mode = "";
  int at = 2, zip = 0, unpacks = same(argv[1], "unpack"), adds = strcmp(argv[1], "remote") == 0;
  if (adds ? strcmp(argv[at++], "add") != 0 : !unpacks && !same(argv[1], "list"))
    return 2;
  for (; at < argc && argv[at][0] == '-'; at++) {
    if (strncmp(argv[at], "--mode=", 7) == 0) {
      mode = argv[at] + 7;
      continue;
    }
    switch (argv[at][1]) {
    case 'Z':
      zip = 1;
      break;
    case '-':
      for (int row = 0; row < 3; row++)
        if (same(argv[at] + 2, table[row].name))
          *table[row].flag = 1;
      break;
    default:
      return 2;
    }
  }
  FILE *file = at < argc ? fopen(argv[at], "rb") : NULL;
  if (!file)
    return 2;
  const int first = fgetc(file);
  if (adds)
    sink = 1 / (first - 'A'); // two words
  if (unpacks && zip && deep)
    sink = 1 / (first - 'U'); // chain
  if (strcmp(mode, "strict") == 0)
    sink = 1 / (first - 'S'); // joined value
  return 0;
}
