// Learns which fields of an input are lengths or offsets.
//
// Raising such a field loses edges, and adding as many bytes at the end of its span brings them
// back. An inner length shows this only once those around it are known, so there are several
// passes.
#ifndef LEOFUZZ_LENGTHS_H
#define LEOFUZZ_LENGTHS_H

#include "binary/layout.h"
#include "parent.h"

// Adds to the layout. It takes a bounded number of runs and amount of fuel.
void lf_learn_lengths(struct lf_engine *engine, const struct lf_parent *parent,
                      struct lf_layout *layout);

#endif
