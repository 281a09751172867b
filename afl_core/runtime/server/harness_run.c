// Runs a libFuzzer harness: its input comes straight from the channel, and where the snapshot can
// hold what its constructors and LLVMFuzzerInitialize leave, they run only once.
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "harness.h"
#include "server.h"

static LF_KEPT uint8_t *initial_probes; // every run has passed these; NULL while each initialises

static void initialise(void) {
  leofuzz_constructors(lf_run_argc, lf_run_argv, environ);
  leofuzz_harness_initialize(lf_run_argc, lf_run_argv);
}

bool lf_harness_try_initialising(void) {
  lf_heap_prepare_to_seal();
  initialise();
  return __libc_single_threaded && lf_run_accept_libraries() && lf_mappings_are_none() &&
         lf_process_state_is_untouched() && lf_files_are_untouched();
}

void lf_harness_initialise(void) {
  lf_raw_fill(leofuzz_probes, 0, leofuzz_probes_count);
  lf_heap_prepare_to_seal();
  initialise();
  lf_run_accept_libraries();
  lf_compare_log_reset();
  initial_probes = lf_raw_map(NULL, lf_map_bytes(leofuzz_probes_count), PROT_READ | PROT_WRITE, 0);
  if (!initial_probes)
    lf_raw_fail("snapshot the harness");
  lf_raw_copy(initial_probes, leofuzz_probes, leofuzz_probes_count);
}

void lf_harness_ready(void) {
  if (initial_probes)
    lf_raw_copy(leofuzz_probes, initial_probes, leofuzz_probes_count);
  else
    lf_harness_initialise();
}

void lf_harness_run(const uint8_t *input, size_t length) {
  lf_run_excess = 0; // its initialisation is no part of a run
  if (initial_probes)
    for (uint32_t probe = 0; probe < leofuzz_probes_count; probe++)
      leofuzz_probes[probe] |= initial_probes[probe];
  else
    initialise();
  enum lf_outcome outcome = LF_EXITED;
  if (lf_channel->orders.mutation.count)
    lf_custom_mutation_run();
  else if (leofuzz_harness_test(input, length) == -1)
    outcome = LF_REJECTED;
  lf_run_end(outcome, 0, __builtin_frame_address(0));
}
