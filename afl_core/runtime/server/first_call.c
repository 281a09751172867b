// Tells whether a harness's set-up looks at the input, by watching each access in two calls.
//
// The input lies in pages with no rights. An access faults, is noted, and is let through for one
// instruction.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "fault_handlers.h"
#include "server.h"

enum { TRAP_FLAG = 0x100, MOST_ACCESSES = 4096 }; // a set-up after more is not noticed; a guess

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) __attribute__((weak));

static uint8_t *input;
static size_t mapped_bytes;
static uint64_t accesses, offsets; // a hash, in which their order plays no part

static void on_access(int number, siginfo_t *info, void *context) {
  (void)number;
  const size_t offset = (uint8_t *)info->si_addr - input;
  if (offset >= mapped_bytes)
    lf_raw_exit(0);
  offsets += lf_mix(0, offset);
  lf_raw_protect(input, mapped_bytes, PROT_READ | PROT_WRITE);
  if (++accesses < MOST_ACCESSES)
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static void after_access(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  lf_raw_protect(input, mapped_bytes, PROT_NONE);
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static uint64_t watch_call(const struct lf_warm_up_order *order) {
  lf_raw_protect(input, mapped_bytes, PROT_READ | PROT_WRITE);
  lf_raw_copy(input, order->input, order->length);
  lf_raw_protect(input, mapped_bytes, PROT_NONE);
  accesses = offsets = 0;
  LLVMFuzzerTestOneInput(input, order->length);
  return offsets;
}

bool lf_first_call_reads_differently(void) {
  const struct lf_warm_up_order *order = &lf_channel->orders.warm_up;
  mapped_bytes = lf_map_bytes(order->length);
  input = lf_raw_map(NULL, mapped_bytes, PROT_NONE, 0);
  if (!input || !lf_files_prepare(NULL, 0))
    return false;
  lf_harness_ready();
  __sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_access, .sa_flags = SA_SIGINFO},
              NULL);
  __sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = after_access, .sa_flags = SA_SIGINFO},
              NULL);
  const uint64_t first = watch_call(order);
  return first != watch_call(order);
}
