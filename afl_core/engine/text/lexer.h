// Splits text into words, numbers and signs, and pairs its brackets, quotes and tags.
// It knows no language, and any bytes are some text.
#ifndef LEOFUZZ_LEXER_H
#define LEOFUZZ_LEXER_H

#include "mutators.h"

enum { LF_WINDOW_BYTES = 4096 }; // the most that is read at once

enum lf_lexeme_kind {
  LF_LEX_WORD,
  LF_LEX_NUMBER,
  LF_LEX_SPACE,
  LF_LEX_NEWLINE,
  LF_LEX_COMMA, // or a bar
  LF_LEX_SEMICOLON,
  LF_LEX_COMMENT, // /* all of this */
  LF_LEX_SIGN,    // any other byte, and what opens and is never closed
  // These open a pair.
  LF_LEX_BRACKET,
  LF_LEX_QUOTE,
  LF_LEX_TAG,
};

// `close`, `end_tag` and `next` are indices of lexemes.
struct lf_lexeme {
  uint16_t start;
  uint16_t close;   // the other of its pair
  uint16_t end_tag; // of a tag that has one; else 0
  uint16_t next;    // the first after all that it encloses
  uint8_t kind;
};

// Any byte above ASCII is a letter, so the encoding does not matter.
static inline bool lf_is_word_byte(uint8_t byte) {
  return (uint8_t)((byte | ' ') - 'a') < 26 || (uint8_t)(byte - '0') < 10 || byte == '_' ||
         byte >= 0x80;
}

// Going by its start: it has hardly any control bytes, and more than one word or sign.
bool lf_looks_like_text(struct lf_bytes input);

// Returns the count. One more lexeme follows, which starts at the end of the window.
uint32_t lf_lex(struct lf_bytes window, struct lf_lexeme lexemes[LF_WINDOW_BYTES + 1]);

#endif
