// Recognises checksums of any algorithm, and has the program itself work out their new values.
//
// A checksum is a test for equality between a field of the input and a value that is not in the
// input, and that changes with several other bytes. The log of comparisons shows both.
#ifndef LEOFUZZ_CHECKSUMS_H
#define LEOFUZZ_CHECKSUMS_H

#include "stage.h"

// A repair costs runs, so it is not always worth it for a checksum whose failure is only reported.
enum lf_checksum_kinds { LF_ALL_CHECKSUMS, LF_BLOCKING_CHECKSUMS };

// Looks for new ones among the tests that an input passes. True if it passes any of these kinds,
// new or not. `cost` is that of its run.
bool lf_checksums_learn(struct lf_engine *engine, struct lf_bytes input, uint64_t cost,
                        enum lf_checksum_kinds kinds);
bool lf_checksums_are_known(struct lf_engine *engine);
// Rewrites those that the input fails, for a few runs of the comparing program.
void lf_checksums_repair(struct lf_engine *engine, struct lf_bytes input, uint64_t cost,
                         enum lf_checksum_kinds kinds);

#endif
