// Turns a crash into a signature and the end of the run, with no report and no new process.
//
// A crash comes here in three ways:
//   lf_crash        from the sanitizer's inline checks (hooks/checks.c) and our heap; the commonest
//   on_signal       a fatal signal
//   __asan_on_error from one of the sanitizer's interceptors, such as strcpy
//
// Leaving the program or a library at any point is safe, since the snapshot resets their locks
// with the rest of their data. Only the sanitizer's own state is not covered.
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unwind.h>

#include "conditions.h"
#include "fault_handlers.h"
#include "run.h"

enum {
  SIGNATURE_FRAMES = 4,
  DETAIL_FRAMES = 16,
  RECURSION_FRAMES = 32,
  MOST_FRAMES = 128,
  SIGNAL_STACK_BYTES = 256 << 10,
  STACK_FAULT_MARGIN = 64 << 10,
};

extern const char __executable_start[], _end[], __start_leofuzz_text[], __stop_leofuzz_text[];

LF_KEPT sigset_t lf_crash_signals;

static struct walk {
  bool active;
  unsigned wanted, visited, used; // frames
  uint64_t signature, cycle;
  void *stack_low;
} walk;

static uint16_t freer; // uses of blocks that were freed in different places are different bugs

static bool in_program(const char *address) {
  return address >= __executable_start && address < _end &&
         !(address >= __start_leofuzz_text && address <= __stop_leofuzz_text);
}

// A set of bits, so that the depth of a recursion is no detail.
void lf_crash_add_detail(uint64_t fact) { lf_run_detail |= UINT64_C(1) << lf_mix(fact, 0) % 64; }

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *unused) {
  (void)unused;
  const char *address = (const char *)_Unwind_GetIP(context);
  if (in_program(address)) {
    const uint64_t offset = address - __executable_start;
    if (walk.used < SIGNATURE_FRAMES)
      walk.signature = lf_mix(walk.signature, offset);
    else if (walk.used < DETAIL_FRAMES)
      lf_crash_add_detail(offset);
    // A recursion overflows the stack anywhere in its cycle, so the cycle is named by its highest
    // address, leaving out the innermost frames, which may be passing calls.
    if (walk.used >= RECURSION_FRAMES / 2)
      walk.cycle = lf_max(walk.cycle, offset);
    walk.used++;
  }
  return walk.used < walk.wanted && ++walk.visited < MOST_FRAMES ? _URC_NO_REASON
                                                                 : _URC_END_OF_STACK;
}

static void walk_stack(void *stack_low, unsigned frames) {
  walk = (struct walk){.active = true,
                       .wanted = frames,
                       .signature = (uint64_t)freer << 48, // clear of the offsets that are mixed in
                       .stack_low = stack_low};
  _Unwind_Backtrace(visit_frame, NULL);
}

uint64_t lf_crash_signature_here(void) {
  walk_stack(__builtin_frame_address(0), SIGNATURE_FRAMES);
  walk.active = false;
  return lf_mix(walk.signature, 0) | 1; // not that of a crash at the same call
}

// A smashed stack can fault the unwinder. That comes back here, and the frames so far must do.
_Noreturn static void end_in_crash(void *stack_low, bool is_out_of_stack) {
  if (!walk.active)
    walk_stack(stack_low, is_out_of_stack ? RECURSION_FRAMES : DETAIL_FRAMES);
  const uint64_t signature =
      walk.used == RECURSION_FRAMES ? LF_STACK_OVERFLOW | walk.cycle : walk.signature;
  // Or the same crash without a target's condition would mute the one with it.
  const uint32_t conditions = lf_conditions_hash ? lf_conditions_hash() : 0;
  lf_run_end(LF_CRASHED, signature ^ conditions, walk.stack_low);
}

void lf_crash(void) { end_in_crash(__builtin_frame_address(0), false); }

void lf_crash_freed_by(uint16_t call) {
  freer = call;
  lf_crash();
}

// The sanitizer calls this before it prints a report, with its locks held.
void __asan_on_error(void) { end_in_crash(NULL, false); }

// Likewise, for the few undefined-behaviour checks that the pass leaves to the sanitizer.
void __ubsan_on_report(void) { end_in_crash(NULL, false); }

static void on_signal(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  uint8_t *stack = (uint8_t *)registers[REG_RSP];
  const uint8_t *fault = info->si_addr;
  const bool is_fetch = number == SIGSEGV && fault == (uint8_t *)registers[REG_RIP];
  if (is_fetch && !walk.active) {
    // A call through a bad pointer: unwind from the caller, whose address the call pushed.
    walk.active = true;
    walk.signature = *(const uint64_t *)stack;
    walk.stack_low = stack;
  }
  end_in_crash(stack, number == SIGSEGV && fault > stack - STACK_FAULT_MARGIN &&
                          fault < stack + STACK_FAULT_MARGIN);
}

int __real_sigaltstack(const stack_t *stack, stack_t *old);

void lf_faults_on_own_handler(void) {
  if (lf_channel)
    lf_channel->replies.handles_faults = true;
}

void lf_crash_init(void) {
  static const int signals[] = {LF_FAULT_SIGNALS};
  const stack_t stack = {.ss_sp = lf_raw_map(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE, 0),
                         .ss_size = SIGNAL_STACK_BYTES};
  if (__real_sigaltstack(&stack, NULL) != 0)
    lf_raw_fail("set up a signal stack");
  for (size_t index = 0; index < LF_COUNT(signals); index++) {
    sigaddset(&lf_crash_signals, signals[index]);
    lf_faults_report_to(signals[index], on_signal);
  }
}
