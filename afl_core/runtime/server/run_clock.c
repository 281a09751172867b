// A run's own time, which leaves out what it has waited for a core. Under a CPU quota, or beside
// other work, that can be most of it. leofuzz/_program/run_clock.py does the same for fresh runs.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "server.h"

enum { NS_PER_TICK = 10 * 1000 * 1000, FIELDS_BEFORE_TIMES = 11 };

// False if there is no telling.
static bool read_usage(pid_t worker, bool *wants_core, uint64_t *cpu_ns) {
  char text[512] = {0};
  (void)snprintf(text, sizeof text, "/proc/%d/stat", worker);
  const long file = syscall(SYS_open, text, O_RDONLY);
  if (file < 0)
    return false;
  const long length = syscall(SYS_read, file, text, sizeof text - 1);
  syscall(SYS_close, file);
  char *field = length > 0 ? strrchr(text, ')') : NULL;
  *wants_core = field && field[2] == 'R';
  for (int skipped = 0; field && skipped <= FIELDS_BEFORE_TIMES; skipped++)
    field = strchr(field + 1, ' ');
  if (!field)
    return false;
  const uint64_t user_ticks = strtoull(field, &field, 10);
  *cpu_ns = (user_ticks + strtoull(field, NULL, 10)) * NS_PER_TICK;
  return true;
}

uint64_t lf_run_clock_read(struct lf_run_clock *clock, pid_t worker, uint64_t started_ns,
                           uint64_t interval_ns) {
  const uint64_t now_ns = lf_now_ns();
  // A server that wakes late was held up along with the run.
  const uint64_t passed_ns = lf_min(now_ns - lf_max(started_ns, clock->read_ns), 2 * interval_ns);
  if (clock->started_ns != started_ns) { // most runs are seen once at most, so this is kept cheap
    *clock = (struct lf_run_clock){.started_ns = started_ns, .read_ns = now_ns};
    return clock->used_ns = passed_ns;
  }
  bool wants_core = false;
  uint64_t cpu_ns = 0;
  const bool is_known = read_usage(worker, &wants_core, &cpu_ns);
  if (!is_known || !wants_core)
    clock->used_ns += passed_ns;
  else
    clock->used_ns += clock->has_cpu ? cpu_ns - clock->cpu_ns : passed_ns;
  clock->has_cpu = is_known;
  clock->cpu_ns = cpu_ns;
  clock->read_ns = now_ns;
  return lf_min(clock->used_ns, now_ns - started_ns);
}
