// Havoc that keeps a binary input's lengths, streams and checksums true, and edits whole records.
// It shares the fuel with that of plain bytes, by what each finds.
#ifndef LEOFUZZ_BINARY_HAVOC_H
#define LEOFUZZ_BINARY_HAVOC_H

#include "parent.h"
#include "share.h"

// Whether there is anything to keep true in it. It may first learn that, with runs of its own.
bool lf_binary_suits(struct lf_engine *engine, const struct lf_parent *parent);
bool lf_binary_is_due(struct lf_engine *engine);
// Runs a batch from the parent that has just been found to suit, and returns its size.
uint32_t lf_binary_run_batch(struct lf_engine *engine, const struct lf_run_config *config,
                             const struct lf_parent *parent, uint32_t runs);
// For each batch from an input that suits, whoever made it.
void lf_binary_note_yield(struct lf_engine *engine, bool by_binary, struct lf_yield yield);

#endif
