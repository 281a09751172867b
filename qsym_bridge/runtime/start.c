// Attaches to the solver's trace before any of the program runs, and appends to it.
#include "tracer.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// Guesses: the room that shadow memory and the runtime's tables need beside the program's own.
enum { MEMORY_FACTOR = 3, MEMORY_EXTRA = 256 << 20 };

static struct lf_trace_header no_header;
static struct lf_record no_record;
struct lf_trace lf_trace = {.header = &no_header, .records = &no_record};

// Not through mmap, which is one of the functions that the runtime replaces.
static void *map(size_t size, long flags, long file) {
  const long address = syscall(SYS_mmap, 0L, size, (long)(PROT_READ | PROT_WRITE), flags, file, 0L);
  if (address == -1)
    _exit(EXIT_FAILURE);
  return (void *)address;
}

void *lf_map(size_t size) { return map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1); }

static void lower_limit(int resource, rlim_t value) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) == 0 && value < limit.rlim_cur)
    (void)setrlimit(resource, &(struct rlimit){value, value});
}

static void confine(uint64_t memory_limit) {
  lower_limit(RLIMIT_CORE, 0);
  if (!memory_limit)
    return;
  (void)signal(SIGXFSZ, SIG_IGN);
  lower_limit(RLIMIT_FSIZE, memory_limit);
  lower_limit(RLIMIT_DATA, MEMORY_FACTOR * memory_limit + MEMORY_EXTRA);
}

static void attach(int file) {
  const long size = syscall(SYS_lseek, (long)file, 0L, (long)SEEK_END);
  if (size < (long)sizeof(struct lf_trace_header))
    return;
  struct lf_trace *trace = &lf_trace;
  trace->header = map(size, MAP_SHARED, file);
  (void)close(file);
  trace->given = *trace->header;
  trace->records = (struct lf_record *)(trace->header + 1);
  trace->lines = (struct lf_line *)(trace->records + trace->given.capacity);
  trace->input = (const uint8_t *)(trace->lines + trace->given.line_count);
  trace->zero_bits = lf_map(trace->given.capacity * sizeof(uint64_t));
  trace->claimed = lf_map(trace->given.capacity);
  confine(trace->given.memory_limit);
}

// The variable is taken out, so that the programs which this one starts do not see it.
static int take_descriptor(char **environment) {
  static const char prefix[] = "LEOFUZZ_TRACE_FD=";
  for (char **entry = environment; *entry; ++entry) {
    size_t matched = 0;
    while (prefix[matched] && (*entry)[matched] == prefix[matched])
      ++matched;
    if (prefix[matched])
      continue;
    int file = 0;
    for (const char *digit = *entry + matched; *digit >= '0' && *digit <= '9'; ++digit)
      file = 10 * file + (*digit - '0');
    for (; *entry; ++entry)
      entry[0] = entry[1];
    return file;
  }
  return -1;
}

static void start(int argc, char **argv, char **environment) {
  (void)argc, (void)argv;
  lf_trace.states = lf_map(leofuzz_trace_sites_count * sizeof(struct lf_site_state));
  attach(take_descriptor(environment));
}

__attribute__((section(".preinit_array"), used)) static void (*const starter)(int, char **,
                                                                              char **) = start;

lf_term lf_append(const struct lf_record *record) {
  const uint64_t position = __atomic_fetch_add(&lf_trace.header->used, 1, __ATOMIC_RELAXED);
  if (position >= lf_trace.given.capacity)
    _exit(EXIT_SUCCESS);
  lf_trace.records[position] = *record;
  return position;
}

void leofuzz_trace_unmodelled(void) {
  if (++lf_trace.header->unmodelled >= lf_trace.given.most_unmodelled)
    _exit(EXIT_SUCCESS);
}

// Without this, one hot loop fills the trace and hides all that comes after it.
bool lf_is_hot(uint64_t site) {
  static const uint32_t share_by_quarter[] = {UINT32_MAX, 2048, 256, 32}; // guesses
  const uint64_t quarter = lf_min(3, 4 * lf_trace.header->used / (lf_trace.given.capacity + 1));
  if (++lf_trace.states[site].uses <= share_by_quarter[quarter])
    return false;
  leofuzz_trace_unmodelled();
  return true;
}
