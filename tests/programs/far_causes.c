// Bugs whose lines every input reaches, and whose causes lie elsewhere. No branch tells how near an
// input comes. The argument chooses one.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned char in[1 << 20];
static size_t length;

// High only if each of 24 bytes is near a value of its own. It is 6,120 at most.
static int score(void) {
  int sum = 0;
  for (int at = 0; at < 24; at++)
    sum += in[at] ^ (at * 37 + 11) % 256;
  return sum;
}

static struct page {
  int height, rows;
} page;

static void lay_out(void) { page.rows = page.height / 5400; }

static void slice(void) {
  page.height = score();
  lay_out();
  volatile char *cells = malloc(1);
  cells[page.rows] = 1; // slice
}

static void guard(void) {
  page.height = score();
  lay_out();
  if (page.rows)
    abort(); // guard
}

// The buffer is moved after some step. Only the last of them leaves `first` stale.
static void move(void) {
  char *buffer = calloc(8, 1), *first = buffer;
  const int when = score();
  for (volatile int step = 0; step < 5400; step++) {
    first = buffer;
    if (step == (when < 5399 ? when : 5399))
      buffer = realloc(buffer, 16);
  }
  putchar(*first); // move
}

static int nest(const unsigned char *at) {
  volatile char room[32];
  room[*at % 32] = 0;
  return *at == '[' ? nest(at + 1) + room[*at % 32] : 0; // depth
}

static void depth(void) { nest(in); }

// Only the C library counts, and its log is full after 40,000 records.
static void count(void) {
  FILE *log = fmemopen(NULL, 40000, "w"), *records = fmemopen(in, length + 1, "r");
  setbuf(log, NULL);
  while (fgetc(records) == 'r')
    fputc('.', log) != EOF || *(volatile char *)0; // count
  fclose(log);
  fclose(records);
}

// In both, a harmless call always comes as near to the end as any can.
static volatile char row[5400];

static void put(int at) { row[at] = 1; } // caller

static void caller(void) {
  put(sizeof row - 1);
  put(score());
}

static void mark(int at) { row[at] = 2; } // frame 0
static void (*volatile marker)(int) = mark;

static void pass_on(int at) {
  marker(at); // frame 1
  row[0] = 0;
}
static void (*volatile passer)(int) = pass_on;

static void frames(void) {
  passer(sizeof row - 1);
  passer(score()); // frame 2
}

static void string(void) {
  static char text[8192], copy[5400];
  memset(text, 'a', score());
  strcpy(copy, text); // string
}

static void patched(void) {
  page.height = score(); // changed
  row[page.height] = 3;
}

// Any cut changes the path, so a long seed stays long in the queue. Only its start matters.
#define BRANCH(bit) if (hash >> (bit) & 1) row[bit] = 4
#define BRANCHES(bit) BRANCH(bit); BRANCH(bit + 1); BRANCH(bit + 2); BRANCH(bit + 3)
static void ballast(void) {
  const unsigned hash = length * 2654435761u;
  BRANCHES(16); BRANCHES(20); BRANCHES(24); BRANCHES(28);
  row[score()] = 4; // ballast
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } bugs[] = {{"slice", slice}, {"guard", guard},   {"move", move},     {"depth", depth},
              {"count", count}, {"caller", caller}, {"frames", frames}, {"patched", patched},
              {"string", string}, {"ballast", ballast}};
  length = fread(in, 1, sizeof in - 1, stdin);
  if (argc == 1) // `move` with a score of 5,355 at most, which is harmless
    memcpy(in, "\x0b\x30\x55", 3);
  for (size_t index = 0; index < sizeof bugs / sizeof *bugs; index++)
    if (!strcmp(argc > 1 ? argv[1] : "move", bugs[index].name))
      bugs[index].run();
  return 0;
}
