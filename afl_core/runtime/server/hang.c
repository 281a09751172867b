// Tells which probes a hanging run keeps passing: the server clears them and lets it go on a
// little.
#include <sys/mman.h>
#include <time.h>

#include "server.h"

enum { WATCHED_NS = 50 * 1000 * 1000 }; // a loop with a longer round is missed; a guess
enum { INTERVAL_NS = WATCHED_NS / 10 };

uint8_t *lf_hang_watch(pid_t worker) {
  uint8_t *earlier =
      lf_raw_map(NULL, lf_map_bytes(leofuzz_probes_count), PROT_READ | PROT_WRITE, 0);
  if (!earlier)
    return NULL;
  lf_raw_copy(earlier, leofuzz_probes, leofuzz_probes_count);
  lf_raw_fill(leofuzz_probes, 0, leofuzz_probes_count);
  struct lf_run_clock clock = {0};
  const uint64_t started_ns = lf_now_ns();
  do
    nanosleep(&(struct timespec){.tv_nsec = INTERVAL_NS}, NULL);
  while (lf_run_clock_read(&clock, worker, started_ns, INTERVAL_NS) < WATCHED_NS);
  return earlier;
}

void lf_hang_mark(uint8_t *earlier) {
  for (uint32_t probe = 0; probe < leofuzz_probes_count; probe++)
    leofuzz_probes[probe] = leofuzz_probes[probe] ? LF_PROBE_LOOPING : earlier[probe];
  lf_raw_unmap(earlier, lf_map_bytes(leofuzz_probes_count));
}
