// Havoc for inputs that look like text. It shares the fuel with that of bytes, by what each finds.
#ifndef LEOFUZZ_TEXT_HAVOC_H
#define LEOFUZZ_TEXT_HAVOC_H

#include "share.h"
#include "stage.h"

// Whether it looks like text, in a campaign whose seeds do not rule that out.
bool lf_text_suits(struct lf_engine *engine, struct lf_bytes input);
// Whether the text mutators should make the next batch from such an input.
bool lf_text_is_due(struct lf_engine *engine);
// `partner` may be empty. Returns how many mutants it has added.
uint32_t lf_text_fill_batch(struct lf_engine *engine, struct lf_bytes parent,
                            struct lf_bytes partner, uint32_t runs);
// Whether the program reads text, and a run that ends so has probably been refused by its parser.
bool lf_text_is_rejected(struct lf_engine *engine, uint32_t exit_status);
// For each batch from an input that they suit, whoever made it.
void lf_text_note_yield(struct lf_engine *engine, bool by_text, struct lf_yield yield);

#endif
