// Does the program's set-up and takes a snapshot after it, from which this process's workers start.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>

#include "fault_handlers.h"
#include "harness.h"
#include "server.h"

// Fuel misses the work of libraries, and waiting. Time counts only where it is plainly more, so
// that a campaign stays repeatable. Guesses.
enum { LEAST_TIMED_NS = 5000000, FUEL_PER_NS = 2, PLAINLY_MORE = 8, SYSTEM_CALL_FUEL = 1000 };

struct usage {
  int64_t fuel, cpu_ns, wall_ns, waits;
};

static LF_KEPT uint8_t *early_edges, *early_probes; // NULL in a cold process

static struct usage usage_now(void) {
  struct rusage own;
  struct timespec cpu;
  getrusage(RUSAGE_SELF, &own);
  (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  return (struct usage){INT64_MAX - leofuzz_fuel, cpu.tv_sec * 1000000000 + cpu.tv_nsec,
                        (int64_t)lf_now_ns(), own.ru_nvcsw};
}

static uint64_t cost_since(struct usage start) {
  const struct usage end = usage_now();
  const uint64_t fuel = end.fuel - start.fuel;
  const uint64_t ns =
      end.waits > start.waits ? end.wall_ns - start.wall_ns : end.cpu_ns - start.cpu_ns;
  return ns >= LEAST_TIMED_NS && FUEL_PER_NS * ns > PLAINLY_MORE * fuel ? FUEL_PER_NS * ns : fuel;
}

static uint8_t *copy_of(const uint8_t *map, uint32_t count) {
  uint8_t *copy = lf_raw_map(NULL, lf_map_bytes(count), PROT_READ | PROT_WRITE, 0);
  if (!copy)
    lf_raw_fail("keep the set-up's coverage");
  return lf_raw_copy(copy, map, count);
}

static void keep_coverage(void) {
  early_edges = copy_of(leofuzz_edges, leofuzz_edges_count);
  early_probes = copy_of(leofuzz_probes, leofuzz_probes_count);
}

// A probe that is passed gets 1, or the value of the one before it in its sequence.
static uint8_t unpassed_mark(uint32_t probe) { return 2 + probe % (UINT8_MAX - 1); }

// Of a harness's first call, the set-up is what its second does not do again.
static void drop_repeated_coverage(void) {
  struct lf_maps *of_set_up = &lf_channel->replies.of_set_up;
  for (uint32_t edge = 0; edge < leofuzz_edges_count; edge++) {
    of_set_up->edges[edge] =
        early_edges[edge] != leofuzz_edges[edge] || early_edges[edge] == UINT8_MAX;
    early_edges[edge] = leofuzz_edges[edge] ? 0 : early_edges[edge];
  }
  for (uint32_t probe = 0; probe < leofuzz_probes_count; probe++) {
    early_probes[probe] &= leofuzz_probes[probe] == unpassed_mark(probe);
    of_set_up->probes[probe] = early_probes[probe];
  }
}

static struct lf_set_up warm_up_harness(void) {
  const struct lf_warm_up_order *order = &lf_channel->orders.warm_up;
  struct usage start = usage_now();
  lf_harness_ready();
  leofuzz_harness_test(order->input, order->length);
  const uint64_t first = cost_since(start);
  if (first < order->least_cost)
    return (struct lf_set_up){0};
  keep_coverage();
  lf_raw_fill(leofuzz_edges, 0, leofuzz_edges_count);
  for (uint32_t probe = 0; probe < leofuzz_probes_count; probe++)
    leofuzz_probes[probe] = unpassed_mark(probe);
  start = usage_now();
  leofuzz_harness_test(order->input, order->length);
  const uint64_t second = cost_since(start), cost = first - lf_min(first, second);
  drop_repeated_coverage();
  // Drops the files that it wrote, which mostly held the input. If later calls miss one,
  // the engine's check shows that.
  lf_files_prepare(NULL, 0);
  return (struct lf_set_up){.is_ready = (cost >= second / 2 || !order->least_cost) &&
                                        __libc_single_threaded && lf_run_accept_libraries() &&
                                        !lf_process_state_has_timers(),
                            .cost = cost};
}

static struct lf_set_up warm_up_program(uint64_t last_call) {
  const struct usage start = usage_now();
  const struct lf_pause pause = lf_program_run_to_pause(last_call);
  lf_run_accept_libraries(); // any other failure stays, for each run that goes on from here
  lf_files_note_pause();
  keep_coverage();
  return (struct lf_set_up){.is_ready = pause.can_resume,
                            .cost = cost_since(start) + SYSTEM_CALL_FUEL * pause.calls +
                                    lf_snapshot_cost_of_new_pages(),
                            .last_safe_call = pause.last_safe_call};
}

struct lf_set_up lf_warm_up(uint64_t last_call) {
  const struct lf_warm_up_order *order = &lf_channel->orders.warm_up;
  const uint64_t cold_reset_cost = lf_snapshot_cost();
  lf_raw_fill(leofuzz_edges, 0, leofuzz_edges_count);
  lf_raw_fill(leofuzz_probes, 0, leofuzz_probes_count);
  if (!lf_files_prepare(leofuzz_harness_test ? NULL : order->input, order->length))
    return (struct lf_set_up){0};
  lf_faults_mark_input_unread();
  lf_heap_prepare_to_seal();
  leofuzz_fuel = INT64_MAX;
  struct lf_set_up set_up = leofuzz_harness_test ? warm_up_harness() : warm_up_program(last_call);
  if (set_up.cost < order->least_cost)
    return (struct lf_set_up){0};
  set_up.is_ready =
      set_up.is_ready && lf_descriptors_seal() && lf_files_are_untouched() && lf_mappings_seal();
  if (!set_up.is_ready)
    return set_up;
  lf_compare_log_reset();
  lf_process_state_save();
  lf_libraries_init();
  lf_snapshot_take();
  const uint64_t added_cost = lf_snapshot_cost() + lf_stack_cost() - cold_reset_cost;
  set_up.is_ready = !order->least_cost || set_up.cost >= order->least_cost + added_cost;
  return set_up;
}

void lf_warm_up_replay(void) {
  if (!early_edges)
    return;
  lf_raw_copy(leofuzz_edges, early_edges, leofuzz_edges_count);
  lf_raw_copy(leofuzz_probes, early_probes, leofuzz_probes_count);
  lf_descriptors_reopen();
  if (!leofuzz_harness_test)
    lf_program_resume();
}
