// Bugs that look alike. An input is a command and a number. The golden reports in
// tests/jobs/reports/ have this file's lines: after a change, run tests/jobs/record.sh.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

struct book {
  char *pages, *index;
  struct book *sequel;
};

volatile int sink;
static unsigned char text[256];

APART static int total(int command, int at) {
  unsigned char *names = calloc(8, 1); // names
  unsigned char *dates = calloc(8, 1); // dates
  int *counts = calloc(2, sizeof(int));
  int sum = 0;
  sum += names[command == 'n' ? at : 0]; // name
  sum += dates[command == 'd' ? at : 0]; // date
  sink = sum;
  if (command == 'w') { // branch
    names[at] = 1; // write
  } // brace
  sum = sum - counts[command == 'c' ? at / 4 : 0]; // count
  sink = names[0]; // safe
  free(names);
  free(dates);
  free(counts);
  return sum;
} // end of total

APART static int pair(const unsigned char *at, int is_big) {
  if (is_big)
    return at[0] << 8 | at[1]; // pair
  return 0;
} // end of pair

APART static int peek(const char *block, int at) {
  return block[at]; // peek
}

APART static void put(char *block, int size) {
  memcpy(block, text, size); // put
}

APART static void fields(int command, int at) {
  char *head = calloc(8, 1), *tail = calloc(8, 1);
  sink = peek(head, command == 'h' ? at : 0); // head
  sink = peek(tail, command == 't' ? at : 0); // tail
  sink = pair((unsigned char *)head + (command == 'p' ? at : 0), 1); // call of pair
  put(tail, command == 'u' ? at + 1 : 1); // call of put
  sink = *tail;
  free(head);
  free(tail);
}

APART static void label(int command, int size) {
  char name[16] = "";
  for (int at = 0; at < (command == 'l' ? size : 0); at++)
    name[at] = text[at] | 1; // smash
  if (command == 'm')
    memcpy(name, text, size); // fortified
  sink = name[command == 'r' ? size : 0]; // local read
  printf("%.1s", name);
} // end of label

APART static void title(int size) {
  char name[16];
  memcpy(name, text, size); // other smash
  printf("%.1s", name);
}

APART static void scribble(int command, int size) {
  char *first = malloc(72), *second = malloc(72);
  if (command == 'e') {
    memset(second, 'e', size); // other branch
    sink = second[size / 2];
    return;
  }
  sink = command == 'o' ? first[size] : 0; // heap read
  for (int at = 0; at < (command == 's' ? size : 0); at++)
    first[at] = 's'; // scribble
  free(second); // corrupt free
  free(first);
}

APART static void open_book(struct book *book) {
  book->pages = malloc(40);
  book->index = malloc(40);
}

APART static void fill_book(struct book *book, int size) {
  memset(book->pages, 'b', size); // fill
}

APART static void close_book(struct book *book) {
  sink = *book->pages;
  free(book->index);
  free(book->pages);
}

APART static void check(int command, int value) {
  assert(command != 'a' || value < 8); // first assertion
  assert(command != 'A' || value < 8); // second assertion
}

APART static void circle(void) {
  struct book *book = calloc(1, sizeof *book); // circle
  book->sequel = calloc(1, sizeof *book);
  book->sequel->sequel = book;
}

APART static char *spill(int size) {
  char *low = malloc(104), *high = malloc(104);
  memset(low, 's', size); // far
  sink = low[size / 2];
  return high;
}

APART static void discard(char **blocks) {
  sink = !blocks[1];
  free(blocks[0]);
}

APART static void run(int command, int number) {
  struct book book;
  sink = total(command, number); // call of total
  fields(command, number); // call of fields
  label(command, number);
  title(command == 'T' ? number : 1);
  scribble(command, number);
  open_book(&book);
  fill_book(&book, command == 'b' ? number : 1);
  close_book(&book);
  check(command, number); // call of check
  if (command == 'f')
    discard((char *[]){spill(number), NULL});
  if (command == 'C')
    circle();
  if (command == 'G')
    sink = ((char *)malloc(1100000000))[1100000000]; // giant
}

int main(int argc, char **argv) {
  FILE *file = fopen(argv[1], "rb");
  int command = getc(file), number = getc(file) & 127;
  fclose(file);
  memset(text, 't', sizeof text);
  run(command, number); // call of run
  return 0;
}
