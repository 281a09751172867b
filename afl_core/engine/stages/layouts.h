// Which layout an input has: one that was learnt, one that it was made with, or a near guess.
#ifndef LEOFUZZ_LAYOUTS_H
#define LEOFUZZ_LAYOUTS_H

#include "binary/layout.h"
#include "parent.h"

// Takes no run.
void lf_layout_of(struct lf_engine *engine, struct lf_bytes input, struct lf_layout *layout);
void lf_layout_remember(struct lf_engine *engine, struct lf_bytes input,
                        const struct lf_layout *layout);
// Learns its lengths, unless learning has had its share of the fuel. True if they
// are learnt, now or earlier.
bool lf_layout_learn(struct lf_engine *engine, const struct lf_parent *parent);

#endif
