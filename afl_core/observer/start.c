// Attaches to the file of observations before any of the program runs.
#include "observer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern uint8_t leofuzz_marks[];
extern const uint32_t leofuzz_marks_count, leofuzz_observed_sites_count;

struct lf_observer lf_observer;

// The kernel lays the strings out in order, and getopt permutes only the pointers to them.
static uintptr_t argument_starts[LF_NUMBERED_ARGUMENTS], environment_start, environment_end;
static uintptr_t argv_start, argv_end;

lf_label lf_source_at(uintptr_t address) {
  if (address < argv_start || address >= environment_end)
    return 0;
  if (address < argv_end)
    return LF_SOURCE_ARGUMENTS;
  if (address >= environment_start)
    return LF_SOURCE_ENVIRONMENT;
  lf_label source = 0;
  for (unsigned each = 0; each < LF_NUMBERED_ARGUMENTS && address >= argument_starts[each]; ++each)
    source = each + 1 < LF_NUMBERED_ARGUMENTS ? 1U << each : LF_SOURCE_ARGUMENTS;
  return source;
}

static uintptr_t end_of(const char *text) { return (uintptr_t)text + strlen(text) + 1; }

static void *map(void *place, size_t size, int file, size_t *offset) {
  const size_t page = LF_OBSERVER_PAGE_BYTES, whole = (size / page + 1) * page;
  const int flags = MAP_SHARED | (place ? MAP_FIXED : 0);
  void *part = mmap(place, whole, PROT_READ | PROT_WRITE, flags, file, (off_t)*offset);
  if (part == MAP_FAILED)
    _exit(EXIT_FAILURE);
  *offset += whole;
  return part;
}

static void attach(const char *path) {
  const int file = open(path, O_RDWR);
  const size_t sites = leofuzz_observed_sites_count;
  size_t offset = 0;
  lf_observer.header = map(NULL, sizeof *lf_observer.header, file, &offset);
  map(leofuzz_marks, leofuzz_marks_count, file, &offset);
  lf_observer.is_watched = map(NULL, sites, file, &offset);
  lf_observer.observations = map(NULL, sites * sizeof *lf_observer.observations, file, &offset);
  (void)close(file);
}

static void start(int argc, char **argv, char **environment) {
  static const char prefix[] = "LEOFUZZ_OBSERVATIONS=";
  const char *path = "";
  environment_start = environment_end = end_of(argv[argc - 1]);
  for (char **entry = environment; *entry; ++entry) {
    environment_end = (uintptr_t)*entry == environment_end ? end_of(*entry) : environment_end;
    path = strncmp(*entry, prefix, sizeof prefix - 1) == 0 ? *entry + sizeof prefix - 1 : path;
  }
  for (int each = 0; each < LF_NUMBERED_ARGUMENTS; ++each)
    argument_starts[each] = each + 1 < argc ? (uintptr_t)argv[each + 1] : environment_start;
  argv_start = (uintptr_t)(argv + 1), argv_end = (uintptr_t)(argv + argc + 1);
  attach(path);
}

__attribute__((section(".preinit_array"), used)) static void (*const starter)(int, char **,
                                                                              char **) = start;
