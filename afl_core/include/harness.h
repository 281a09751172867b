// What afl_core/harness/harness.c offers the runtime. A program with its own `main` has neither.
#ifndef LEOFUZZ_HARNESS_H
#define LEOFUZZ_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void leofuzz_harness_initialize(int argc, char **argv) __attribute__((weak));
// Returns what LLVMFuzzerTestOneInput does.
int leofuzz_harness_test(const uint8_t *input, size_t size) __attribute__((weak));
bool leofuzz_harness_is_testing(void) __attribute__((weak)); // whether it has been given an input

#endif
