// Runs commands of two bytes. The golden reports in tests/jobs/reports/ have this file's lines:
// after a change, run tests/jobs/record.sh.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile int sink;
static char *note, *title, *body;
static int *missing;

static void create(void) {
  note = malloc(16); // allocation
  memset(note, 'n', 16);
}

static void drop(void) {
  free(note); // first free
}

static void expire(void) {
  free(note); // second free
}

static int show(void) {
  return note ? note[0] : 0; // use
}

static int peek(const char *text, int at) {
  return text[at]; // peek
}

static int in_title(int at) {
  return peek(title, at % 9); // title
}

static int in_body(int at) {
  return peek(body, at % 41); // body
}

static int share(int parts) {
  return 1000 / parts; // division
}

static int descend(int depth) {
  return depth < 0 ? 0 : descend(depth + 1) * sink + 1; // recursion
}

static void copy(int keep) {
  char *twin = malloc(24); // leak
  memset(twin, 0, 24);
  if (keep != 'k')
    free(twin);
}

static void run(int command, int value) {
  if (command == 'c')
    create();
  if (command == 'd' && value == 'D')
    drop();
  if (command == 'e' && value == 'E')
    expire();
  if (command == 's')
    sink = show();
  if (command == 't')
    sink = in_title(value);
  if (command == 'b')
    sink = in_body(value);
  if (command == '/')
    sink = share(value - '0');
  if (command == 'n' && value == 'N')
    *missing = 1; // null
  if (command == 'r' && value == 'R')
    sink = descend(0);
  if (command == 'l')
    copy(value);
  if (command == 'a')
    assert(value != 'A'); // assertion
  if (command == '*')
    sink = value * 20000000; // overflow
}

int main(int argc, char **argv) {
  FILE *file = fopen(argv[1], "rb");
  title = calloc(8, 1);
  body = calloc(40, 1);
  for (int command; (command = getc(file)) != EOF;)
    run(command, getc(file));
  fclose(file);
  return 0;
}
