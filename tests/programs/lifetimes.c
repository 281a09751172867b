// Faults whose crash is not on the line that analysers warn of, each beside one that looks alike.
#include <stdio.h>
#include <stdlib.h>

volatile int sink;

struct list {
  int *items;
  int count;
};

static void *allocate(size_t size) {
  return calloc(size, 1); // the wrapper's allocation
}

static void release(void *block) { free(block); }

static void destroy(struct list *list) {
  sink = 1;
  sink = 2;
  sink = 3;
  sink = 4;
  sink = 5;
  sink = list->count; // the callee's access
  free(list);
}

static void free_twice(const unsigned char *in) {
  char *block = malloc(8);
  if (in[1] == 'z')
    release(block);
  release(block); // second release
}

static void destroy_twice(const unsigned char *in) {
  struct list *list = calloc(1, sizeof *list);
  if (in[1] == 'z')
    destroy(list);
  destroy(list); // second destruction
}

static void destroy_nothing(const unsigned char *in) {
  struct list *list = in[1] == 'z' ? NULL : calloc(1, sizeof *list);
  destroy(list); // null to a callee
}

static void leak_one(const unsigned char *in) {
  char *lost = allocate(8); // lost block
  char *kept = allocate(8); // kept block
  if (in[1] * in[1] % 4 == 3)
    sink = *lost;
  else
    free(kept);
  sink = 0; // both end here
}

static struct list shared;

static void leak_later(const unsigned char *in) {
  shared.items = malloc(8); // held block
  sink = in[1];             // still held
  shared.items = NULL;
}

static void leak_with_holder(const unsigned char *in) {
  struct list *list = malloc(sizeof *list);
  list->items = malloc(8); // orphan
  free(list);
  sink = in[1]; // holder gone
}

static void copy(const unsigned char *in) {
  int from[256] = {0}, to[4];
  to[in[1] % 5] = from[in[1]]; // bad write
  sink = to[0];
}

static int *local(void) {
  int value = 1;
  int *address = &value;
  return address; // escape
}

static void use_local(const unsigned char *in) {
  if (in[1] == 'z')
    sink = *local();
}

static void endless(int depth) { // recursion
  endless(depth + 1);
  sink = depth;
}

static void recurse(const unsigned char *in) {
  if (in[1] == 'z')
    endless(0);
}

static void (*const checks[])(const unsigned char *) = {
    free_twice, destroy_twice, destroy_nothing, leak_one,
    leak_later, leak_with_holder, copy, use_local, recurse};

int main(void) {
  unsigned char in[4] = {0};
  if (fread(in, 1, sizeof in, stdin) > 0)
    checks[in[0] % 9](in);
  return 0;
}
