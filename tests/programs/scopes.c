// A line that ends in `// NAME` is a place for conditions. `look` notes those that hold.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LIMIT (16 * 4)

int look(void);
struct hidden *make_hidden(void);

enum kind { PLAIN, NESTED = 3, NEGATIVE = -2 };
typedef struct {
  short x, y;
} point;

struct record {
  enum kind kind;
  unsigned flag : 1, wide : 17;
  int small : 5;
  unsigned long long huge : 40;
  union {
    unsigned word;
    unsigned char bytes[4];
  };
  struct {
    point at;
  } inner;
  struct record *next;
  int (*handler)(void);
  char name[4];
  int after;
  char rest[1];
};

int total = 7, shadowed = 1;
static int private = 11;
static const char *const words[] = {"one", "two #2"};
_Thread_local long per_thread = -5;
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};

struct large {
  long first, second, third;
};

static void parameters(int length, bool is_last, point near, struct large far, float ratio) {
  look(); // parameters
}

static int scopes(void) {
  static int calls = 40;
  look(); // outer
  int shadowed = 2;
  {
    look(); // before inner
    int shadowed = 3;
    static int calls = 50;
    look(); // inner
    calls += shadowed;
  }
  int late = look() + 9; // declaration
  look();                // after
  return calls + late + shadowed + private;
}

static void loops(int count) {
  int sum = 0, changed = 1, sized[count];
  for (int i = 0; i < count; i++) sum += sized[i] = i + look(); // loop
  if (count && (changed = 2) && look() == 0 && look() == 0) // branching
    look(); // sized
  while (true) {
    break; // jump
  }
  look();
}

static void pointers(void) {
  struct record *p = calloc(1, sizeof *p + 8), *none = NULL, *freed = calloc(1, sizeof *freed);
  *p = (struct record){NESTED, 1, 100000, -3, 1ULL << 39, {0x04030201}, {{-8, 9}}, p, look, "abc", 1};
  p->rest[6] = 'r';
  char *large = calloc(1, 4 << 20), *four = memcpy(malloc(4), "abcd", 4);
  char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(pages, 'p', 4096);
  mprotect(pages + 4096, 4096, PROT_NONE);
  free(freed);
  free(large);
  int *wild = (int *)0x414141414141, zero = 0, least = -2147483647 - 1, minus = -1, unset;
  void *untyped = p;
  struct hidden *hidden = make_hidden();
  look(); // pointers
}

static void recursion(int depth) {
  if (depth < 2) recursion(depth + 1), depth || look(); // recursion
}

int main(void) {
  parameters(65, true, (point){1, 2}, (struct large){4, 5, 6}, 0.5f);
  scopes();
  loops(4);
  pointers();
  recursion(0);
  return words[0][0] != 'o';
}
