// Counts a generated program's paths from outside, knowing nothing of its conditions.
//
//   path_counter INPUT_BYTES FILE...
//
// A path is the series of blocks that a run passes. From the given inputs on, each byte of each
// input with a new path is set to 0 and to 255. The program's main is compiled as `program`.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PATHS = 1000, MOST_BYTES = 1000 };

int program(int argc, char **argv);

static uint64_t *trace, paths[MOST_PATHS];
static uint8_t inputs[MOST_PATHS + 1][MOST_BYTES];
static int count, length;

void __sanitizer_cov_trace_pc(void) {
  *trace = (*trace ^ *trace >> 29 ^ (uintptr_t)__builtin_return_address(0)) * 0x9e3779b97f4a7c15;
}

static void try_newest(void) {
  int ends[2];
  *trace = 0;
  if (count == MOST_PATHS || pipe(ends) || write(ends[1], inputs[count], length) != length)
    abort();
  close(ends[1]);
  if (fork() == 0) {
    dup2(ends[0], 0);
    close(2);
    _exit(program(1, NULL));
  }
  close(ends[0]);
  wait(NULL);
  for (int index = 0; index < count; index++)
    if (paths[index] == *trace)
      return;
  paths[count++] = *trace;
}

int main(int argc, char **argv) {
  trace = mmap(NULL, sizeof *trace, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  length = atoi(argv[1]);
  for (int index = 2; index < argc; index++) {
    memset(inputs[count], 0, MOST_BYTES);
    fread(inputs[count], 1, length, fopen(argv[index], "rb"));
    try_newest();
  }
  for (int parent = 0; parent < count; parent++)
    for (int change = 0; change < 2 * length; change++) {
      memcpy(inputs[count], inputs[parent], MOST_BYTES);
      inputs[count][change / 2] = change % 2 ? 255 : 0;
      try_newest();
    }
  printf("%d\n", count);
}
