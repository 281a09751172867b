// What the text mutators work with: they choose fragments, draft new text, and put it in place.
#ifndef LEOFUZZ_EDIT_H
#define LEOFUZZ_EDIT_H

#include "fragments.h"

enum { LF_DRAFT_BYTES = 4 * LF_WINDOW_BYTES };

struct lf_edit {
  struct lf_mutation *mutation;
  const struct lf_text *own;     // read from the mutation's data, or from an equal input
  const struct lf_text *partner; // another input
  const struct lf_vocabulary *vocabulary;
  const struct lf_vocabulary *target_words; // the nearest first
  uint32_t draft_length;                    // above LF_DRAFT_BYTES if it has not fitted
  uint8_t draft[LF_DRAFT_BYTES];
};

// Each field that is not 0 narrows the choice.
struct lf_filter {
  uint16_t kinds, lead, neighbours;
  const struct lf_fragment *within;  // and is shorter than it
  const struct lf_fragment *outside; // and does not overlap it
  const struct lf_fragment *with_roles_of;
  const struct lf_word *grouped_with;
};

struct lf_donor {
  const struct lf_text *text;
  const struct lf_fragment *fragment; // NULL if there is none
};

static inline uint32_t lf_below(const struct lf_edit *edit, uint32_t bound) {
  return lf_random_below(edit->mutation->random, bound);
}

static inline bool lf_one_in(const struct lf_edit *edit, uint32_t odds) {
  return lf_below(edit, odds) == 0;
}

static inline struct lf_bytes lf_own_bytes(const struct lf_edit *edit,
                                           const struct lf_fragment *fragment) {
  return lf_text_between(edit->own, fragment->start, fragment->end);
}

// These return NULL if there is none.
const struct lf_fragment *lf_choose(const struct lf_edit *edit, const struct lf_text *text,
                                    struct lf_filter filter);
// A fragment of the input; less often a word that it has many times, or an operand with a role.
const struct lf_fragment *lf_choose_place(const struct lf_edit *edit, uint16_t kinds);
// The smallest of these kinds around a fragment.
const struct lf_fragment *lf_enclosing(const struct lf_text *text, const struct lf_fragment *inner,
                                       uint16_t kinds);
// From the input or its partner, and mostly from the same place in the syntax as `place`.
struct lf_donor lf_choose_donor(const struct lf_edit *edit, const struct lf_fragment *place,
                                uint16_t kinds);

void lf_draft(struct lf_edit *edit, struct lf_bytes bytes);
void lf_draft_byte(struct lf_edit *edit, uint8_t byte); // nothing for 0
void lf_draft_string(struct lf_edit *edit, const char *string);
void lf_draft_own(struct lf_edit *edit, uint32_t start, uint32_t end);
void lf_draft_donor(struct lf_edit *edit, struct lf_donor donor);
// A part of the input, with `name` for each whole word that is spelt as `word` is.
void lf_draft_renamed(struct lf_edit *edit, const struct lf_fragment *part,
                      const struct lf_fragment *word, struct lf_bytes name);

// Puts the draft in place of a part of the input, and empties it. False if it does not fit or
// changes nothing.
bool lf_put_draft(struct lf_edit *edit, uint32_t start, uint32_t end);

#endif
