#include "fragments.h"

#include <string.h>

struct reader {
  struct lf_text *text;
  const struct lf_vocabulary *vocabulary;
  bool is_in_quotes;
  struct lf_lexeme lexemes[LF_WINDOW_BYTES + 1];
  uint16_t leads[LF_WINDOW_BYTES + 1]; // for each lexeme, a hash of the last word before it
};

// The lexemes in one pair, or in the whole window.
struct level {
  uint32_t first, end;
  uint8_t opener; // 0 for the whole; '<' in a tag, and '>' between two
  uint16_t tag;   // a hash of its name
};

static bool is_among(const struct lf_lexeme *lexeme, unsigned kinds) {
  return kinds >> lexeme->kind & 1;
}

enum {
  BLANKS = 1 << LF_LEX_SPACE | 1 << LF_LEX_NEWLINE,
  ENDS_STATEMENT = 1 << LF_LEX_NEWLINE | 1 << LF_LEX_SEMICOLON,
  ENDS_ITEM = ENDS_STATEMENT | 1 << LF_LEX_COMMA,
  ENDS_TERM = ENDS_ITEM | BLANKS | 1 << LF_LEX_COMMENT | 1 << LF_LEX_TAG,
  ATOMS = 1 << LF_LEX_WORD | 1 << LF_LEX_NUMBER | 1 << LF_LEX_BRACKET | 1 << LF_LEX_QUOTE,
};

static uint8_t first_byte(const struct reader *reader, uint32_t at) {
  return reader->text->window.data[reader->lexemes[at].start];
}

static uint32_t key_at(const struct reader *reader, uint32_t at) {
  const struct lf_lexeme *lexeme = &reader->lexemes[at];
  return lf_word_key(lf_text_between(reader->text, lexeme[0].start, lexeme[1].start));
}

// The nearest byte that is no space, in one direction. All words are alike.
static uint8_t neighbour(struct lf_bytes window, uint32_t at, int step) {
  if (at < window.length && window.data[at] == ' ')
    at += step;
  if (at >= window.length)
    return '\n';
  return lf_is_word_byte(window.data[at]) ? 'a' : window.data[at];
}

// From one lexeme up to another.
static void add(struct reader *reader, struct lf_fragment fragment, uint32_t first, uint32_t end) {
  struct lf_text *text = reader->text;
  fragment.start = reader->lexemes[first].start;
  fragment.end = reader->lexemes[end].start;
  fragment.roles |= reader->is_in_quotes ? LF_IS_QUOTED : 0;
  fragment.lead = fragment.lead ? fragment.lead : reader->leads[first];
  fragment.neighbours = neighbour(text->window, fragment.start - 1U, -1) << 8 |
                        neighbour(text->window, fragment.end, 1);
  if (text->count < LF_MOST_FRAGMENTS)
    text->fragments[text->count++] = fragment;
}

static void add_kind(struct reader *reader, uint16_t kind, uint32_t first, uint32_t end) {
  add(reader, (struct lf_fragment){.kind = kind}, first, end);
}

// A run of lexemes up to one of the kinds that end it, without the blanks around it.
struct piece {
  uint32_t first, end, stop, parts;
};

static struct piece piece_at(const struct reader *reader, uint32_t at, uint32_t end,
                             unsigned stops) {
  struct piece piece = {at, at, at, 0};
  for (; at < end && !is_among(&reader->lexemes[at], stops); at = reader->lexemes[at].next) {
    if (is_among(&reader->lexemes[at], BLANKS))
      continue;
    piece.first = piece.parts++ ? piece.first : at;
    piece.end = reader->lexemes[at].next;
  }
  piece.stop = at;
  return piece;
}

static void add_terms(struct reader *reader, const struct level *level) {
  const struct lf_fragment attribute = {.kind = LF_ATTRIBUTE, .separator = ' ', .lead = level->tag};
  for (uint32_t at = level->first; at < level->end;) {
    const struct piece piece = piece_at(reader, at, level->end, ENDS_TERM);
    if (piece.parts && level->opener == '<')
      add(reader, attribute, piece.first, piece.end);
    else if (piece.parts > 1)
      add_kind(reader, LF_TERM, piece.first, piece.end);
    at = reader->lexemes[piece.stop].next;
  }
}

// What is alone in brackets is a list of one.
static void add_items(struct reader *reader, const struct level *level) {
  uint8_t separator = level->opener == '(' || level->opener == '[' ? ',' : 0;
  for (uint32_t at = level->first; at < level->end;) {
    const struct piece piece = piece_at(reader, at, level->end, ENDS_ITEM);
    const uint8_t stop = piece.stop < level->end ? first_byte(reader, piece.stop) : 0;
    const bool separates = stop && stop != '\n' && (stop != ';' || level->opener == '(');
    separator = separates ? stop : separator;
    if (piece.parts && separator)
      add(reader, (struct lf_fragment){.kind = LF_ITEM, .separator = separator}, piece.first,
          piece.end);
    separator = separates ? stop : 0;
    at = reader->lexemes[piece.stop].next;
  }
}

static void add_statements(struct reader *reader, const struct level *level) {
  const struct lf_fragment statement = {.kind = LF_STATEMENT, .separator = ' '};
  for (uint32_t at = level->first; at < level->end && level->opener != '(';) {
    const struct piece piece = piece_at(reader, at, level->end, ENDS_STATEMENT);
    if (piece.parts && piece.stop < level->end && first_byte(reader, piece.stop) == ';')
      add(reader, statement, piece.first, piece.stop + 1);
    at = reader->lexemes[piece.stop].next;
  }
}

static void add_lines(struct reader *reader, const struct level *level) {
  const struct lf_fragment line = {.kind = LF_LINE, .separator = '\n', .lead = level->tag};
  for (uint32_t at = level->first; at < level->end;) {
    const struct piece piece = piece_at(reader, at, level->end, 1 << LF_LEX_NEWLINE);
    if (piece.parts && (!level->opener || (at > level->first && piece.stop < level->end)))
      add(reader, line, piece.first, piece.end);
    at = reader->lexemes[piece.stop].next;
  }
}

// Signs between two operands, with a space on both sides or on neither.
static void add_operator(struct reader *reader, const struct level *level, uint32_t after_atom) {
  const struct lf_lexeme *lexemes = reader->lexemes;
  const bool is_spaced = lexemes[after_atom].kind == LF_LEX_SPACE;
  const uint32_t first = after_atom + is_spaced;
  uint32_t end = first;
  while (end < level->end && is_among(&lexemes[end], 1 << LF_LEX_SIGN | 1 << LF_LEX_COMMA))
    end++;
  if (first < end && end < level->end &&
      is_among(&lexemes[end], is_spaced ? 1 << LF_LEX_SPACE : ATOMS))
    add_kind(reader, LF_OPERATOR, first, end);
}

static void add_word(struct reader *reader, uint32_t at) {
  const uint32_t key = key_at(reader, at);
  const uint16_t kind = lf_vocabulary_has(reader->vocabulary, key) ? LF_KEYWORD : LF_NAME;
  const bool is_called =
      reader->lexemes[at + 1].kind == LF_LEX_BRACKET && first_byte(reader, at + 1) == '(';
  add(reader, (struct lf_fragment){.kind = kind, .roles = is_called ? LF_IS_CALLED : 0, .key = key},
      at, at + 1);
}

static void read_level(struct reader *reader, const struct level *level);

static void read_pair(struct reader *reader, uint32_t at, enum lf_fragment_kind kind) {
  const struct lf_lexeme *opener = &reader->lexemes[at];
  add_kind(reader, kind, at, opener->next);
  const bool was_in_quotes = reader->is_in_quotes;
  reader->is_in_quotes |= kind == LF_STRING;
  add_kind(reader, LF_INSIDE, at + 1, opener->close);
  read_level(reader, &(struct level){at + 1, opener->close, first_byte(reader, at), 0});
  reader->is_in_quotes = was_in_quotes;
}

static void read_element(struct reader *reader, uint32_t at, uint16_t parent) {
  const struct lf_lexeme *tag = &reader->lexemes[at];
  const struct piece name = piece_at(reader, at + 1, tag->close, ENDS_TERM);
  const uint32_t key = name.parts ? key_at(reader, name.end - 1) : 0;
  add(reader, (struct lf_fragment){.kind = LF_ELEMENT, .lead = parent}, at, tag->next);
  if (name.parts && reader->lexemes[name.end - 1].kind == LF_LEX_WORD)
    add(reader, (struct lf_fragment){.kind = LF_TAG_NAME, .lead = parent, .key = key}, name.end - 1,
        name.end);
  read_level(reader, &(struct level){name.stop, tag->close, '<', key});
  if (!tag->end_tag)
    return;
  add(reader, (struct lf_fragment){.kind = LF_INSIDE, .lead = key}, tag->close + 1, tag->end_tag);
  read_level(reader, &(struct level){tag->close + 1, tag->end_tag, '>', key});
}

static void read_part(struct reader *reader, const struct level *level, uint32_t at,
                      bool follows_atom) {
  switch (reader->lexemes[at].kind) {
  case LF_LEX_WORD:
    add_word(reader, at);
    break;
  case LF_LEX_NUMBER:
    add_kind(reader, LF_NUMBER, at, at + 1);
    break;
  case LF_LEX_COMMENT:
    add_kind(reader, LF_COMMENT, at, at + 1);
    break;
  case LF_LEX_BRACKET:
    read_pair(reader, at, follows_atom ? LF_SUFFIX : LF_GROUP);
    break;
  case LF_LEX_QUOTE:
    read_pair(reader, at, LF_STRING);
    break;
  case LF_LEX_TAG:
    read_element(reader, at, level->tag);
    break;
  default:
    break;
  }
}

// The lexer pairs nothing that is nested deeply, which bounds this recursion.
static void read_level(struct reader *reader, const struct level *level) {
  bool follows_atom = false;
  for (uint32_t at = level->first; at < level->end; at = reader->lexemes[at].next) {
    read_part(reader, level, at, follows_atom);
    follows_atom = is_among(&reader->lexemes[at], ATOMS);
    if (follows_atom && level->opener != '<')
      add_operator(reader, level, reader->lexemes[at].next);
  }
  add_terms(reader, level);
  if (level->opener == '<')
    return;
  add_items(reader, level);
  add_statements(reader, level);
  add_lines(reader, level);
}

uint32_t lf_choose_window(struct lf_bytes input, struct lf_random *random) {
  if (input.length <= LF_WINDOW_BYTES)
    return 0;
  // Each byte is about as likely to be in it, those at the ends too.
  const uint32_t end = lf_random_below(random, input.length + LF_WINDOW_BYTES);
  const uint32_t offset = lf_clamp(end, LF_WINDOW_BYTES, input.length) - LF_WINDOW_BYTES;
  const uint8_t *newline = memchr(input.data + offset, '\n', LF_WINDOW_BYTES / 4);
  return offset && newline ? newline + 1 - input.data : offset;
}

void lf_text_read(struct lf_text *text, struct lf_bytes input, uint32_t offset,
                  const struct lf_vocabulary *vocabulary) {
  text->offset = lf_min(offset, input.length);
  text->window = (struct lf_bytes){input.data + text->offset,
                                   lf_min(input.length - text->offset, LF_WINDOW_BYTES)};
  text->count = 0;
  struct reader reader; // too large to clear for each mutant
  reader.text = text;
  reader.vocabulary = vocabulary;
  reader.is_in_quotes = false;
  const uint32_t count = lf_lex(text->window, reader.lexemes);
  reader.leads[0] = 0;
  for (uint32_t at = 0; at < count; at++)
    reader.leads[at + 1] =
        reader.lexemes[at].kind == LF_LEX_WORD ? key_at(&reader, at) : reader.leads[at];
  read_level(&reader, &(struct level){.end = count});
}
