#include "lexer.h"

#include <string.h>

// Guesses.
enum { DEEPEST = 48, SAMPLE_BYTES = 512, BYTES_PER_CONTROL = 32 };

struct lexer {
  const uint8_t *bytes;
  uint32_t length, count;
  struct lf_lexeme *lexemes;
  uint16_t open[DEEPEST + 1]; // lexemes; a quote always has room
  uint32_t depth;
  uint32_t quote_end, quote_depth; // while in quotes: where they end, and the depth just inside
  bool lacks_comment_end;
};

static bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }
static bool is_space(uint8_t byte) { return byte == ' ' || byte == '\t' || byte == '\r'; }

bool lf_looks_like_text(struct lf_bytes input) {
  const uint32_t length = lf_min(input.length, SAMPLE_BYTES);
  uint32_t controls = 0, signs = 0;
  for (uint32_t at = 0; at < length; at++) {
    const uint8_t byte = input.data[at];
    if (byte < ' ' && byte != '\n' && !is_space(byte))
      controls++;
    else
      signs += !lf_is_word_byte(byte);
  }
  return signs > 0 && signs + controls < length && controls * BYTES_PER_CONTROL <= length;
}

static uint8_t byte_at(const struct lexer *lexer, uint32_t at) {
  return at < (lexer->quote_end ? lexer->quote_end : lexer->length) ? lexer->bytes[at] : 0;
}

static uint32_t end_of_word(const struct lexer *lexer, uint32_t at) {
  const bool is_number = is_digit(lexer->bytes[at]);
  while (lf_is_word_byte(byte_at(lexer, at)) ||
         (is_number && byte_at(lexer, at) == '.' && is_digit(byte_at(lexer, at + 1))))
    at++;
  return at;
}

// 0 unless the line has one. An apostrophe opens nothing.
static uint32_t closing_quote(const struct lexer *lexer, uint32_t start) {
  const uint8_t quote = lexer->bytes[start], before = start ? lexer->bytes[start - 1] : 0;
  if (before == '\\' || (quote == '\'' && lf_is_word_byte(before)))
    return 0;
  for (uint32_t at = start + 1; at < lexer->length && lexer->bytes[at] != '\n'; at++)
    if (lexer->bytes[at] == quote)
      return at;
    else if (lexer->bytes[at] == '\\')
      at++;
  return 0;
}

static uint32_t end_of_comment(struct lexer *lexer, uint32_t start) {
  if (byte_at(lexer, start + 1) != '*' || lexer->quote_end || lexer->lacks_comment_end)
    return 0;
  const uint8_t *end = memmem(lexer->bytes + start + 2, lexer->length - start - 2, "*/", 2);
  lexer->lacks_comment_end = !end;
  return end ? end + 2 - lexer->bytes : 0;
}

static struct lf_lexeme *opened(const struct lexer *lexer, uint32_t depth) {
  return &lexer->lexemes[lexer->open[depth]];
}

static void open_pair(struct lexer *lexer) {
  if (lexer->depth < DEEPEST)
    lexer->open[lexer->depth++] = lexer->count;
}

// Ends what was opened at this depth with the present lexeme. Anything in between stays unpaired.
static void close_pair(struct lexer *lexer, uint32_t depth, enum lf_lexeme_kind kind) {
  struct lf_lexeme *opener = opened(lexer, depth);
  opener->kind = kind;
  opener->close = lexer->count;
  opener->next = lexer->count + 1;
  lexer->depth = depth;
}

static void close_bracket(struct lexer *lexer, uint8_t opener) {
  for (uint32_t depth = lexer->depth; depth-- > lexer->quote_depth;)
    if (lexer->bytes[opened(lexer, depth)->start] == opener) {
      close_pair(lexer, depth, LF_LEX_BRACKET);
      return;
    }
}

static bool is_in_tag(const struct lexer *lexer) {
  if (lexer->depth == lexer->quote_depth)
    return false;
  const struct lf_lexeme *innermost = opened(lexer, lexer->depth - 1);
  return lexer->bytes[innermost->start] == '<' && innermost->kind != LF_LEX_TAG;
}

// An end tag has just been read, which ends at `end`.
static void close_element(struct lexer *lexer, uint32_t end_tag, uint32_t end) {
  const uint32_t name = lexer->lexemes[end_tag].start + 2, length = end - name;
  for (uint32_t depth = lexer->depth; depth-- > lexer->quote_depth;) {
    struct lf_lexeme *tag = opened(lexer, depth);
    const uint8_t *own = lexer->bytes + tag->start + 1;
    if (tag->kind == LF_LEX_TAG && memcmp(own, lexer->bytes + name, length) == 0 &&
        !lf_is_word_byte(own[length])) {
      tag->end_tag = end_tag;
      tag->next = lexer->count + 1;
      lexer->depth = depth;
      return;
    }
  }
}

// A start tag stays open, for the end tag that it may have.
static void close_tag(struct lexer *lexer, uint32_t at) {
  const uint32_t tag = lexer->open[lexer->depth - 1];
  const uint8_t second = lexer->bytes[lexer->lexemes[tag].start + 1];
  close_pair(lexer, lexer->depth - 1, LF_LEX_TAG);
  if (second == '/')
    close_element(lexer, tag, at);
  else if (lf_is_word_byte(second) && lexer->bytes[at] == '>')
    lexer->depth++;
}

static void open_quote(struct lexer *lexer, uint32_t at) {
  if (lexer->quote_end)
    return;
  lexer->quote_end = closing_quote(lexer, at);
  if (lexer->quote_end) {
    lexer->open[lexer->depth++] = lexer->count;
    lexer->quote_depth = lexer->depth;
  }
}

static void close_quote(struct lexer *lexer) {
  close_pair(lexer, lexer->quote_depth - 1, LF_LEX_QUOTE);
  lexer->quote_end = lexer->quote_depth = 0;
}

// Returns where it ends.
static uint32_t read_sign(struct lexer *lexer, uint32_t at) {
  const uint8_t byte = lexer->bytes[at], following = byte_at(lexer, at + 1);
  const bool ends_tag = byte == '>' || ((byte == '/' || byte == '?') && following == '>');
  if (lexer->quote_end && at == lexer->quote_end) {
    close_quote(lexer);
  } else if (byte == '"' || byte == '\'' || byte == '`') {
    open_quote(lexer, at);
  } else if (byte == '(' || byte == '[' || byte == '{' ||
             (byte == '<' && lf_is_word_byte(following))) {
    open_pair(lexer);
  } else if (byte == ')' || byte == ']' || byte == '}') {
    close_bracket(lexer, byte == ')' ? '(' : byte - 2);
  } else if (byte == '<' && (following == '/' || following == '?' || following == '!')) {
    open_pair(lexer);
    return at + 2;
  } else if (ends_tag && is_in_tag(lexer)) {
    close_tag(lexer, at);
    return at + 1 + (byte != '>');
  }
  return at + 1;
}

// Returns where it ends.
static uint32_t read_lexeme(struct lexer *lexer, uint32_t at, uint8_t *kind) {
  const uint8_t byte = lexer->bytes[at];
  const uint32_t comment_end = byte == '/' ? end_of_comment(lexer, at) : 0;
  uint32_t end = at + 1;
  if (lf_is_word_byte(byte)) {
    *kind = is_digit(byte) ? LF_LEX_NUMBER : LF_LEX_WORD;
    return end_of_word(lexer, at);
  }
  if (is_space(byte)) {
    *kind = LF_LEX_SPACE;
    while (is_space(byte_at(lexer, end)))
      end++;
  } else if (byte == '\n') {
    *kind = LF_LEX_NEWLINE;
  } else if (byte == ',' ||
             (byte == '|' && byte_at(lexer, end) != '|' && byte_at(lexer, end) != '=')) {
    *kind = LF_LEX_COMMA;
  } else if (byte == ';') {
    *kind = LF_LEX_SEMICOLON;
    lexer->depth -= is_in_tag(lexer); // that was a comparison
  } else if (comment_end) {
    *kind = LF_LEX_COMMENT;
    end = comment_end;
  } else {
    return read_sign(lexer, at);
  }
  return end;
}

uint32_t lf_lex(struct lf_bytes window, struct lf_lexeme lexemes[LF_WINDOW_BYTES + 1]) {
  struct lexer lexer = {.bytes = window.data, .length = window.length, .lexemes = lexemes};
  for (uint32_t at = 0; at < window.length; lexer.count++) {
    struct lf_lexeme *lexeme = &lexemes[lexer.count];
    *lexeme = (struct lf_lexeme){.start = at, .next = lexer.count + 1, .kind = LF_LEX_SIGN};
    at = read_lexeme(&lexer, at, &lexeme->kind);
  }
  lexemes[lexer.count] =
      (struct lf_lexeme){.start = window.length, .next = lexer.count + 1, .kind = LF_LEX_NEWLINE};
  return lexer.count;
}
