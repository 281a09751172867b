// What instrumented code calls. The pass declares those functions; this is for the server.
#ifndef LEOFUZZ_RUNTIME_HOOKS_H
#define LEOFUZZ_RUNTIME_HOOKS_H

#include "../state/state.h"

// compare_log.c
void lf_compare_log_reset(void);

// watch.c
extern uint32_t leofuzz_pursued; // a step's probe, or LF_NO_PROBE

#endif
