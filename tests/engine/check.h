// For the unit tests in C.
#ifndef LEOFUZZ_CHECK_H
#define LEOFUZZ_CHECK_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(bool holds, const char *text, int line) {
  if (!holds) {
    (void)fprintf(stderr, "line %d: %s\n", line, text);
    abort();
  }
}

#define CHECK(condition) check(condition, #condition, __LINE__)

struct test {
  const char *name;
  void (*run)(void);
};

#define TEST(name) {#name, test_##name}

// Runs the one that the command line names. Returns the exit status.
static inline int run_named(const struct test *tests, size_t count, int argc, char **argv) {
  for (size_t index = 0; index < count; index++)
    if (argc == 2 && strcmp(argv[1], tests[index].name) == 0) {
      tests[index].run();
      return 0;
    }
  return 1;
}

#endif
