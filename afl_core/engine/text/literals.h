// Extreme numbers, and empty or tiny values of the types that most languages have.
#ifndef LEOFUZZ_LITERALS_H
#define LEOFUZZ_LITERALS_H

#include "edit.h"

void lf_draft_extreme_number(struct lf_edit *edit);
void lf_draft_literal(struct lf_edit *edit);

// A sweep puts the likeliest literal in place of each number and string in turn, then the next
// likeliest, and so on.
uint32_t lf_sweep_steps(const struct lf_text *text);
// False if this step changes nothing.
bool lf_sweep(struct lf_edit *edit, uint32_t step);

#endif
