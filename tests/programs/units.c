// What could go wrong between units. The line marked `sound` is reached only if nothing has.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A function with this in it is large enough for a unit of its own.
#define TEN(x) x x x x x x x x x x
#define BULK TEN(TEN(sink += 1;))

static volatile int sink;
static char table[8];
static const char *const names[] = {"first", "second"};
static _Thread_local int depth = 3;
static int order, wrapped;
extern int absent(void) __attribute__((weak));

__attribute__((constructor(102))) static void later(void) { BULK order = order * 10 + 2; }
__attribute__((constructor(101))) static void sooner(void) { BULK order = order * 10 + 1; }

static const char *none(void) { return "none"; }
static int counted(void) {
  static int count;
  return ++count;
}
static int twice(int x) { return 2 * x; }
static int (*pointer_to_twice(void))(int) { BULK return twice; }
static const char *far_none(void) { BULK counted(); depth++; return none(); }
static int seven(void) { BULK return 7; }
int other_name(void) __attribute__((alias("seven")));

// The runtime has the linker wrap this name.
unsigned alarm(unsigned seconds) { BULK return wrapped = seconds; }

static int jump(int where) {
  static const void *const labels[] = {&&even, &&odd};
  goto *labels[where & 1];
even:
  return 10;
odd:
  return 11;
}

static void poke(int at) {
  table[at] = 1; // overflow
}

static void on_p(const char *input) {
  BULK;
  poke(input[1] & 15); // pokes
}

static void on_q(const char *input) {
  BULK;
  if (input[1] == 'r')
    sink = 0; // other
}

int main(void) {
  char input[4] = {0};
  fread(input, 1, sizeof input, stdin);
  int is_sound = order == 12 && far_none() == none() && counted() == 2 && depth == 4;
  is_sound &= pointer_to_twice() == twice && other_name() == 7 && !absent;
  is_sound &= alarm(5) == 5 && wrapped == 5 && jump(sink | 1) == 11;
  if (is_sound && strcmp(names[depth & 1], "first") == 0)
    sink = 1; // sound
  if (input[0] == 'p')
    on_p(input);
  if (input[0] == 'q')
    on_q(input);
  return 0;
}
