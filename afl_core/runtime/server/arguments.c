// The program's arguments and environment, which a run may change.
#include <string.h>
#include <unistd.h>

#include "server.h"

int lf_run_argc;
char **lf_run_argv;

// Moves a string list to the heap, where the snapshot covers it.
static char **copy_strings(char **strings) {
  size_t count = 0;
  while (strings[count])
    count++;
  char **copy = lf_heap_allocate((count + 1) * sizeof *copy, 0, LF_FROM_MALLOC, true);
  for (size_t index = 0; index < count; index++) {
    const size_t size = strlen(strings[index]) + 1;
    copy[index] =
        lf_raw_copy(lf_heap_allocate(size, 0, LF_FROM_MALLOC, true), strings[index], size);
  }
  return copy;
}

void lf_arguments_init(int argc, char **argv) {
  lf_run_argc = argc;
  lf_run_argv = copy_strings(argv);
  environ = copy_strings(environ);
}

void lf_arguments_take_ordered(void) {
  const struct lf_arguments_order *order = &lf_channel->orders.arguments;
  if (!order->is_set)
    return;
  int count = 1;
  for (uint32_t at = 0; at < order->length; at++)
    count += !order->words[at];
  char **words = lf_heap_allocate((count + 1) * sizeof *words, 0, LF_FROM_MALLOC, true);
  const char *word = order->words;
  words[0] = lf_run_argv[0];
  for (int index = 1; index < count; index++, word += strlen(word) + 1)
    words[index] = (char *)word;
  words[count] = NULL;
  lf_run_argc = count;
  lf_run_argv = copy_strings(words);
}
