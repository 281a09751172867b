// What instrumented code calls. The pass declares those functions; this is for the server.
#ifndef LEOFUZZ_RUNTIME_HOOKS_H
#define LEOFUZZ_RUNTIME_HOOKS_H

#include "../state/state.h"

// compare_log.c
enum { LF_TURNS_PER_SITE = 48 };
void lf_compare_log_reset(void);
// False once the site has had its allowance in this run.
bool lf_compare_log_take_turn(uint32_t site, unsigned allowance, uint32_t *turn);
void lf_compare_log_append(const struct lf_comparison *comparison);
struct lf_operand lf_bytes_operand(const uint8_t *bytes, uint64_t length, bool stops_at_nul);

// watch.c
void lf_watch_set_context(uint64_t hash); // a line's values have records of their own for each
// Raises two extremes: how near an address comes to each end of its object.
void lf_watch_room(enum lf_extreme first, uintptr_t address);

// slice.c
void lf_slice_note_arrival(void);

#endif
