// The `main` of a libFuzzer harness, linked into every executable that is built from one.
//
// It tests the file that its last argument names, or else standard input. The fuzzing runtime skips
// `main`, and calls the functions in harness.h itself.
//
// With LEOFUZZ_REPORT_EXIT set, a call of `exit` during the test is a fault, as it is for
// libFuzzer.
#include "harness.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 4096 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerInitialize(int *argc, char ***argv) __attribute__((weak));
void __sanitizer_print_stack_trace(void) __attribute__((weak));
void __sanitizer_report_error_summary(const char *summary) __attribute__((weak));

static pid_t testing_process; // or 0
static bool is_testing;

// For the link alone: only the fuzzing runtime calls custom mutators, and it has a real one.
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity) {
  (void)data, (void)size, (void)capacity;
  abort();
}

void leofuzz_harness_initialize(int argc, char **argv) {
  if (LLVMFuzzerInitialize)
    LLVMFuzzerInitialize(&argc, &argv);
}

_Noreturn static void fail(const char *what) {
  perror(what);
  exit(EXIT_FAILURE);
}

// The block has the input's own size, so that the sanitizer sees a read past its end.
static uint8_t *allocate(size_t size) {
  uint8_t *block = malloc(size); // NOLINT(clang-analyzer-optin.portability.UnixAPI): may be 0
  if (!block)
    fail("cannot hold the input");
  return block;
}

bool leofuzz_harness_is_testing(void) { return is_testing; }

int leofuzz_harness_test(const uint8_t *input, size_t size) {
  is_testing = true;
  uint8_t *copy = memcpy(allocate(size), input, size);
  const int status = LLVMFuzzerTestOneInput(copy, size);
  free(copy);
  return status;
}

static uint8_t *read_all(int file, size_t *size) {
  uint8_t *data = NULL;
  for (size_t capacity = 0;;) {
    if (*size == capacity) {
      capacity = capacity ? 2 * capacity : FIRST_CAPACITY;
      uint8_t *larger = realloc(data, capacity);
      if (!larger)
        fail("cannot hold the input");
      data = larger;
    }
    const ssize_t count = read(file, data + *size, capacity - *size);
    if (count < 0)
      fail("cannot read the input");
    if (count == 0)
      return data;
    *size += count;
  }
}

static void report_exit(void) {
  if (getpid() != testing_process)
    return;
  __sanitizer_report_error_summary("ERROR: the harness called exit");
  __sanitizer_print_stack_trace();
  __sanitizer_report_error_summary("SUMMARY: LeoFuzz: exit");
  _exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
  const char *path = argc > 1 && argv[argc - 1][0] != '-' ? argv[argc - 1] : NULL;
  const int file = path ? open(path, O_RDONLY) : STDIN_FILENO;
  if (file < 0)
    fail(path);
  size_t size = 0;
  uint8_t *data = read_all(file, &size);
  leofuzz_harness_initialize(argc, argv);
  if (getenv("LEOFUZZ_REPORT_EXIT") && __sanitizer_print_stack_trace && atexit(report_exit) == 0)
    testing_process = getpid();
  leofuzz_harness_test(data, size);
  testing_process = 0;
  free(data);
  return EXIT_SUCCESS;
}
