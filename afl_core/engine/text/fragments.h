// The fragments of a text: stretches that may be taken out or exchanged whole. They nest.
#ifndef LEOFUZZ_FRAGMENTS_H
#define LEOFUZZ_FRAGMENTS_H

#include "lexer.h"
#include "vocabulary.h"

// Bits, so that several can be asked for.
enum lf_fragment_kind {
  LF_NAME = 1 << 0,      // a word that the program does not have
  LF_KEYWORD = 1 << 1,   // one that it has
  LF_NUMBER = 1 << 2,    // 1.5
  LF_STRING = 1 << 3,    // "a"
  LF_GROUP = 1 << 4,     // (a, b)
  LF_TERM = 1 << 5,      // a.b[1], with no space or separator
  LF_INSIDE = 1 << 6,    // of a pair; it may be empty
  LF_ITEM = 1 << 7,      // a + b, between separators
  LF_STATEMENT = 1 << 8, // a = b;
  LF_LINE = 1 << 9,      // with any further lines that its brackets span
  LF_ATTRIBUTE = 1 << 10,
  LF_ELEMENT = 1 << 11,  // <a>b</a>, or <a/>
  LF_TAG_NAME = 1 << 12, // its last word
  LF_SUFFIX = 1 << 13,   // the group in a[1]
  LF_OPERATOR = 1 << 14, // signs between two operands
  LF_COMMENT = 1 << 15,

  LF_WORDS = LF_NAME | LF_KEYWORD,
  LF_VALUES = LF_NAME | LF_NUMBER | LF_STRING | LF_GROUP,
  LF_OPERANDS = LF_VALUES | LF_KEYWORD | LF_TERM | LF_ITEM,
  LF_MEMBERS = LF_ITEM | LF_STATEMENT | LF_LINE | LF_ATTRIBUTE | LF_ELEMENT, // of lists
  LF_ANY_FRAGMENT = UINT16_MAX,
};

// What has either of these is seldom an operand like any other.
enum lf_role { LF_IS_QUOTED = 1, LF_IS_CALLED = 2 };

struct lf_fragment {
  uint16_t start, end; // in the window
  uint16_t kind;
  uint8_t roles;
  uint8_t separator; // that goes between a member and the next, or 0
  // Two hashes of its place in the syntax.
  uint16_t lead;       // of the word before it; in an element or a tag, of that one's name
  uint16_t neighbours; // of the signs on both sides
  uint32_t key;        // of a word
};

enum { LF_MOST_FRAGMENTS = 2 * LF_WINDOW_BYTES };

// Words and numbers are listed in their order in the text.
struct lf_text {
  struct lf_bytes window; // borrowed from the input
  uint32_t offset;        // of the window
  uint32_t count;
  struct lf_fragment fragments[LF_MOST_FRAGMENTS];
};

// The offset of a window, at a line's start if one is near.
uint32_t lf_choose_window(struct lf_bytes input, struct lf_random *random);
void lf_text_read(struct lf_text *text, struct lf_bytes input, uint32_t offset,
                  const struct lf_vocabulary *vocabulary);

static inline struct lf_bytes lf_text_between(const struct lf_text *text, uint32_t start,
                                              uint32_t end) {
  return (struct lf_bytes){text->window.data + start, end - start};
}

static inline bool lf_encloses(const struct lf_fragment *outer, const struct lf_fragment *inner) {
  return outer->start <= inner->start && inner->end <= outer->end;
}

#endif
