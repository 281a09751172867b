// Fails the reset of a run that calls dlopen.
#include "run.h"

extern char __start_leofuzz_plugins[] __attribute__((weak));

// Even a failure, or a library that is there already, leaves the dynamic linker with heap blocks.
void leofuzz_note_loading(void) {
  if (lf_run_worker)
    lf_run_fail_reset(LF_RESET_FAILED_LIBRARY);
}

// With plugins in the program, afl_core/loader has the real one, and tells when it loads a file.
void *__wrap_dlopen(const char *name, int flags) {
  if (name && !__start_leofuzz_plugins)
    leofuzz_note_loading();
  return __real_dlopen(name, flags);
}
