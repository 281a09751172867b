// Each marked line is missed for a reason of its own, or crashes on a value from elsewhere.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct parser {
  unsigned char *data, *cursor;
  int position, *first;
};

static int debug, verbose, disabled;
static volatile int sink;
static int table[16], left[8], right[8];

void unused(void) { sink = 1; /* UNREACHABLE */ }
static void plain_handler(void) { sink = 2; }
static void rare_handler(void) { sink = 3; /* HANDLER */ }

static int is_signed(const unsigned char *data) {
  if (data[12] + data[13] == 600) /* INNER_GUARD */
    return 1;
  return 0;
}

static void guards(const unsigned char *data) {
  uint16_t size;
  memcpy(&size, data + 4, 2);
  if (size > 70000 && sink < 9) /* SIZE_GUARD <b>&amp; | */
    sink = 4;                   /* SIZE */
  if (debug)                    /* DEBUG_GUARD */
    sink = 5;                   /* DEBUG */
  if (verbose)
    sink = 6; /* VERBOSE */
  if (getenv("MISSES_MODE"))
    sink = 7; /* ENVIRONMENT */
  if (disabled)
    sink = 8;          /* DISABLED */
  if (is_signed(data)) /* SIGNED_GUARD */
    sink = 9;          /* SIGNED */
  char word[4] = {data[8], data[9], data[10], 0};
  if (!strcmp(word, "\x1b[2Jkey")) /* WORD_GUARD */
    sink = 10;                     /* WORD */
  switch (data[6] & 15) {          /* SWITCH_GUARD */
  case 1:
    sink = 11;
    break;
  case 17:
    sink = 12; /* CASE */
  }
  void (*handler)(void) = plain_handler;
  if (data[7] == 300) /* HANDLER_GUARD */
    handler = rare_handler;
  handler();
}

static void near_misses(const unsigned char *data) {
  int slot = data[1] % 15;      /* SLOT_SET */
  table[slot] = 1;              /* INDEX */
  int divisor = data[2] + 3;    /* DIVISOR_SET */
  sink = 100 / divisor;         /* DIVISION */
  char *copy = malloc(40);      /* COPY_SET */
  memcpy(copy, data, data[3] & 15); /* LENGTH */
  sink = *copy;                 /* POINTER */
  copy = realloc(copy, 400);
  char *inner = copy + data[3];
  *inner = 1; /* MOVED */
  char name[6] = "abc";
  printf("%s %d\n", name, slot); /* PRINTED */
  free(copy);
}

static int byte_at(const unsigned char *data, int at) {
  int value = data[at];
  return value;
}

static int next(struct parser *p) { return *p->cursor++; /* NEXT */ }

static void faults(struct parser *p) {
  const unsigned char *data = p->data;
  if (data[14] == 'c')
    p->cursor += (signed char)data[15]; /* CURSOR_STORE */
  if (data[14] == 'i')
    p->position = (signed char)data[15] - 1000 * data[17]; /* INDEX_STORE */
  if (data[14] == 'o')
    p->cursor = p->data - data[15]; /* OTHER_STORE */
  p->cursor += data[17] & 1;
  p->cursor++;
  switch (data[16]) {
  case 'a':
    sink = *p->cursor; /* CURSOR_1 */
    break;
  case 'b':
    sink = p->cursor[1]; /* CURSOR_2 */
    break;
  case 'c':
    sink = next(p);
    break;
  case 'd':
    sink = p->data[p->position]; /* POSITION_1 */
    break;
  case 'e':
    sink = p->data[p->position + 1]; /* POSITION_2 */
    break;
  case 'm': {
    const unsigned char *here = p->data + p->position;
    sink = *here; /* POSITION_3 */
    break;
  }
  case 'f':
    sink = left[byte_at(data, 15)]; /* APART_LEFT */
    break;
  case 'g':
    sink = right[byte_at(data, 15)]; /* APART_RIGHT */
    break;
  case 'h':
    sink = *p->first; /* APART_NULL_1 */
    break;
  case 'i':
    sink = p->first[1]; /* APART_NULL_2 */
    break;
  case 'l':
    sink = p->cursor[2]; /* APART_OTHER */
    break;
  case 'j':
    while (*p->cursor != 'X') /* APART_WALK_1 */
      p->cursor++;
    break;
  case 'k':
    while (*p->cursor != 'Y') /* APART_WALK_2 */
      p->cursor++;
  }
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "-d")) /* OPTION_GUARD */
    debug = 1;
  for (int option; (option = getopt(argc, argv, "dqv")) != -1;)
    switch (option) {
    case 'v':
      verbose = 1;
    }
  FILE *file = fopen(argv[optind], "rb");
  struct parser p;
  p.data = calloc(32, 1);
  if (fread(p.data, 1, 32, file) < 18)
    return 1;
  fclose(fopen("written.txt", "w"));
  p.cursor = p.data + p.data[0] % 4, p.position = 0, p.first = NULL;
  guards(p.data);
  near_misses(p.data);
  faults(&p);
  return 0;
}
