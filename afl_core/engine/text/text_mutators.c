#include "text_mutators.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "literals.h"

static bool put_over(struct lf_edit *edit, const struct lf_fragment *place) {
  return lf_put_draft(edit, place->start, place->end);
}

static bool put_at(struct lf_edit *edit, uint32_t at) { return lf_put_draft(edit, at, at); }

static uint8_t own_byte(const struct lf_edit *edit, uint32_t at) {
  return at < edit->own->window.length ? edit->own->window.data[at] : 0;
}

// From 1 to 1,024; mostly few.
static uint32_t copies(const struct lf_edit *edit) {
  static const uint16_t scales[] = {1, 1, 1, 2, 2, 4, 4, 8, 16, 40, 128, 1024};
  return 1 + lf_below(edit, scales[lf_below(edit, LF_COUNT(scales))]);
}

// Literals

static bool extreme_number(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_NUMBER);
  lf_draft_extreme_number(edit);
  return place && put_over(edit, place);
}

static bool nearby_number(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_NUMBER);
  if (!place)
    return false;
  uint64_t value = 0;
  for (uint32_t at = place->start; (uint8_t)(own_byte(edit, at) - '0') < 10; at++)
    value = 10 * value + (own_byte(edit, at) - '0');
  const uint32_t step = copies(edit);
  char text[24];
  (void)snprintf(text, sizeof text, "%" PRId64,
                 (int64_t)(lf_one_in(edit, 3) ? value - step : value + step));
  lf_draft_string(edit, text);
  return put_over(edit, place);
}

static bool other_literal(struct lf_edit *edit) {
  const struct lf_fragment *place =
      lf_choose_place(edit, lf_one_in(edit, 3) ? LF_OPERANDS : LF_NUMBER | LF_STRING | LF_GROUP);
  lf_draft_literal(edit);
  return place && put_over(edit, place);
}

static bool empty_pair(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_INSIDE);
  return place && put_over(edit, place);
}

// Fragments

static bool replace_with(struct lf_edit *edit, const struct lf_fragment *place, uint16_t kinds) {
  const struct lf_donor donor = lf_choose_donor(edit, place, kinds);
  if (donor.fragment)
    lf_draft_donor(edit, donor);
  return donor.fragment && put_over(edit, place);
}

static bool replace_like(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_ANY_FRAGMENT & ~LF_TAG_NAME);
  return place && replace_with(edit, place, place->kind);
}

static bool replace_member(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_MEMBERS);
  return place && replace_with(edit, place, place->kind);
}

static bool replace_operand(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_OPERANDS);
  return place && replace_with(edit, place, LF_OPERANDS | LF_INSIDE);
}

// Puts the draft before or after a member, in its list.
static bool put_beside(struct lf_edit *edit, const struct lf_fragment *member) {
  lf_draft_byte(edit, member->separator);
  if (lf_one_in(edit, 2) || edit->draft_length > LF_DRAFT_BYTES)
    return put_at(edit, member->start);
  if (member->separator) {
    memmove(edit->draft + 1, edit->draft, edit->draft_length - 1);
    edit->draft[0] = member->separator;
  }
  return put_at(edit, member->end);
}

static bool insert_member(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_MEMBERS);
  if (!place)
    return false;
  const struct lf_donor donor = lf_choose_donor(edit, place, place->kind);
  if (donor.fragment)
    lf_draft_donor(edit, donor);
  return donor.fragment && put_beside(edit, place);
}

// With the separator after it, or else the one before it.
static bool delete_member(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_MEMBERS | LF_SUFFIX | LF_COMMENT);
  if (!place || !place->separator)
    return place && put_over(edit, place);
  const uint32_t after = place->end + (own_byte(edit, place->end) == ' ');
  const uint32_t before = place->start - 1U - (own_byte(edit, place->start - 1U) == ' ');
  if (own_byte(edit, after) == place->separator)
    return lf_put_draft(edit, place->start, after + 1);
  return lf_put_draft(edit, own_byte(edit, before) == place->separator ? before : place->start,
                      place->end);
}

static bool exchange(struct lf_edit *edit) {
  const struct lf_fragment *one = lf_choose_place(edit, LF_MEMBERS | LF_VALUES);
  const struct lf_fragment *other =
      one ? lf_choose(edit, edit->own,
                      (struct lf_filter){.kinds = one->kind, .outside = one, .with_roles_of = one})
          : NULL;
  if (!other)
    return false;
  const struct lf_fragment *left = one->start < other->start ? one : other;
  const struct lf_fragment *right = left == one ? other : one;
  lf_draft(edit, lf_own_bytes(edit, right));
  lf_draft_own(edit, left->end, right->start);
  lf_draft(edit, lf_own_bytes(edit, left));
  return lf_put_draft(edit, left->start, right->end);
}

enum { NESTS = LF_GROUP | LF_TERM | LF_ITEM | LF_STATEMENT | LF_LINE | LF_ELEMENT };

// A fragment inside `outer` that could stand in its place.
static const struct lf_fragment *choose_core(const struct lf_edit *edit, const struct lf_text *text,
                                             const struct lf_fragment *outer) {
  const uint16_t kinds = outer->kind & LF_OPERANDS ? LF_OPERANDS : outer->kind;
  return lf_choose(edit, text,
                   (struct lf_filter){.kinds = kinds, .within = outer, .with_roles_of = outer});
}

// With a[1] as the donor, x becomes a[x].
static bool wrap(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_OPERANDS | NESTS);
  if (!place)
    return false;
  const struct lf_donor donor =
      lf_choose_donor(edit, place, place->kind & LF_OPERANDS ? NESTS & LF_OPERANDS : place->kind);
  const struct lf_fragment *core =
      donor.fragment ? choose_core(edit, donor.text, donor.fragment) : NULL;
  if (!core)
    return false;
  lf_draft(edit, lf_text_between(donor.text, donor.fragment->start, core->start));
  lf_draft(edit, lf_own_bytes(edit, place));
  lf_draft(edit, lf_text_between(donor.text, core->end, donor.fragment->end));
  return put_over(edit, place);
}

// x becomes (x), or y[x].
static bool bracket(struct lf_edit *edit) {
  static const char *const pairs[] = {"()", "()", "[]", "[]", "{}"};
  const char *pair = pairs[lf_below(edit, LF_COUNT(pairs))];
  const struct lf_fragment *place = lf_choose_place(edit, LF_OPERANDS);
  if (!place)
    return false;
  const struct lf_donor head = lf_choose_donor(edit, place, LF_VALUES | LF_KEYWORD);
  if (head.fragment && lf_one_in(edit, 2))
    lf_draft_donor(edit, head);
  lf_draft_byte(edit, pair[0]);
  lf_draft(edit, lf_own_bytes(edit, place));
  lf_draft_byte(edit, pair[1]);
  return put_over(edit, place);
}

static bool unwrap(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, NESTS);
  const struct lf_fragment *core = place ? choose_core(edit, edit->own, place) : NULL;
  if (core)
    lf_draft(edit, lf_own_bytes(edit, core));
  return core && put_over(edit, place);
}

static struct lf_bytes choose_operator(const struct lf_edit *edit,
                                       const struct lf_fragment *place) {
  static const char *const usual[] = {"+",  "-", "*",  "*", "/",  "%",  "&", "|", "^", "<<",
                                      ">>", "<", "==", "=", "&&", "||", ",", ":", "."};
  const struct lf_donor donor = lf_choose_donor(edit, place, LF_OPERATOR);
  if (donor.fragment && lf_one_in(edit, 2))
    return lf_text_between(donor.text, donor.fragment->start, donor.fragment->end);
  const char *text = usual[lf_below(edit, LF_COUNT(usual))];
  return (struct lf_bytes){(uint8_t *)text, strlen(text)};
}

static bool replace_operator(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_OPERATOR);
  if (place)
    lf_draft(edit, choose_operator(edit, place));
  return place && put_over(edit, place);
}

// One that the input has, mostly in a like place.
static const struct lf_fragment *choose_name(const struct lf_edit *edit,
                                             const struct lf_fragment *place) {
  const struct lf_filter filter = {.kinds = lf_one_in(edit, 4) ? LF_WORDS : LF_NAME,
                                   .with_roles_of = lf_one_in(edit, 8) ? NULL : place};
  return lf_choose(edit, edit->own, filter);
}

static void draft_operand(struct lf_edit *edit, const struct lf_fragment *place) {
  struct lf_donor donor = {edit->own, lf_one_in(edit, 2) ? choose_name(edit, place) : NULL};
  if (!donor.fragment)
    donor = lf_choose_donor(edit, place, LF_OPERANDS);
  if (donor.fragment && !lf_one_in(edit, 6))
    lf_draft_donor(edit, donor);
  else
    lf_draft_literal(edit);
}

// x becomes x+a, a+x+b or the like.
static bool chain(struct lf_edit *edit) {
  const struct lf_fragment *place =
      lf_choose_place(edit, lf_one_in(edit, 2) ? LF_VALUES : LF_OPERANDS);
  if (!place)
    return false;
  const struct lf_bytes sign = choose_operator(edit, place);
  const uint32_t count = 2 + lf_one_in(edit, 2), own = lf_below(edit, count);
  for (uint32_t index = 0; index < count; index++) {
    if (index)
      lf_draft(edit, sign);
    if (index == own)
      lf_draft(edit, lf_own_bytes(edit, place));
    else
      draft_operand(edit, place);
  }
  return put_over(edit, place);
}

// Puts the draft before or after any fragment, and keeps it apart from a word there.
static bool put_anywhere(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_ANY_FRAGMENT & ~LF_TAG_NAME);
  if (!place || !edit->draft_length || edit->draft_length > LF_DRAFT_BYTES)
    return false;
  const bool is_word =
      lf_is_word_byte(edit->draft[0]) || lf_is_word_byte(edit->draft[edit->draft_length - 1]);
  return put_beside(edit, &(struct lf_fragment){.start = place->start,
                                                .end = place->end,
                                                .separator = is_word ? ' ' : 0});
}

static bool insert_fragment(struct lf_edit *edit) {
  static const uint16_t kinds[] = {LF_COMMENT, LF_SUFFIX, LF_OPERATOR, LF_KEYWORD, LF_OPERANDS};
  const struct lf_donor donor =
      lf_choose_donor(edit, &(struct lf_fragment){0}, kinds[lf_below(edit, LF_COUNT(kinds))]);
  if (donor.fragment)
    lf_draft_donor(edit, donor);
  return put_anywhere(edit);
}

// Repeats

// Half the time one name or number differs in each copy, so that they fill a table.
static bool repeat_member(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, LF_MEMBERS | LF_SUFFIX);
  if (!place)
    return false;
  const struct lf_filter inside = {.kinds = LF_NAME | LF_NUMBER, .within = place};
  const struct lf_fragment *word = lf_one_in(edit, 2) ? lf_choose(edit, edit->own, inside) : NULL;
  for (uint32_t left = copies(edit); left > 0 && edit->draft_length < LF_DRAFT_BYTES; left--) {
    lf_draft_byte(edit, place->separator);
    char name[48];
    if (word) {
      const int kept = word->kind == LF_NAME ? (int)lf_min(word->end - word->start, 32) : 0;
      const int length = snprintf(name, sizeof name, "%.*s%" PRIu32, kept,
                                  (const char *)lf_own_bytes(edit, word).data, left);
      lf_draft_renamed(edit, place, word, (struct lf_bytes){(uint8_t *)name, length});
    } else {
      lf_draft(edit, lf_own_bytes(edit, place));
    }
  }
  return put_at(edit, place->end);
}

// f(x) becomes f(f(f(x))), and a+x becomes a+a+a+x.
static bool repeat_nesting(struct lf_edit *edit) {
  const struct lf_fragment *place = lf_choose_place(edit, NESTS);
  const struct lf_fragment *core = place ? choose_core(edit, edit->own, place) : NULL;
  if (!core)
    return false;
  const uint32_t depth = 1 + copies(edit);
  for (uint32_t level = 0; level < depth; level++)
    lf_draft_own(edit, place->start, core->start);
  lf_draft(edit, lf_own_bytes(edit, core));
  for (uint32_t level = 0; level < depth; level++)
    lf_draft_own(edit, core->end, place->end);
  return put_over(edit, place);
}

// Keywords

enum { KEYWORDS = LF_KEYWORD | LF_TAG_NAME };

// A word, and the place of one like it in the input, or NULL.
struct keyword {
  struct lf_bytes text;
  const struct lf_fragment *place;
};

static struct keyword placed(const struct lf_edit *edit, struct lf_bytes text) {
  const struct lf_word *word =
      lf_vocabulary_find(edit->vocabulary, lf_word_key(text), edit->mutation->random);
  const struct lf_filter alike = {.kinds = KEYWORDS, .grouped_with = word};
  return (struct keyword){text, word ? lf_choose(edit, edit->own, alike) : NULL};
}

// Each is about a third less likely than the one before it.
static uint32_t rank_among(const struct lf_edit *edit, uint32_t count) {
  uint32_t rank = 0;
  while (!lf_one_in(edit, 3))
    rank++;
  return lf_one_in(edit, 4) ? lf_below(edit, count) : rank % count;
}

// One that leads to the target, one of the user's, one from the group of a keyword in the input, or
// any. Its text is empty if there is none.
static struct keyword choose_keyword(const struct lf_edit *edit) {
  const struct lf_vocabulary *all = edit->vocabulary, *near = edit->target_words;
  const struct lf_dictionary *user = &edit->mutation->dictionaries[LF_USER_TOKENS];
  if (near->count && lf_one_in(edit, 3))
    return placed(edit, near->words[rank_among(edit, near->count)].text);
  if (user->count && (!all->count || lf_one_in(edit, 2)))
    return placed(edit, user->tokens[lf_below(edit, user->count)]);
  const struct lf_fragment *place = lf_one_in(edit, 4) ? NULL : lf_choose_place(edit, KEYWORDS);
  const struct lf_word *old =
      place ? lf_vocabulary_find(all, place->key, edit->mutation->random) : NULL;
  if (old && old->group_size > 1)
    return (struct keyword){all->words[old->group_start + lf_below(edit, old->group_size)].text,
                            place};
  return all->count ? placed(edit, all->words[lf_below(edit, all->count)].text)
                    : (struct keyword){0};
}

// False if it has no text or no place. The sign that the place may have before it is not doubled.
static bool settle(const struct lf_edit *edit, struct keyword *keyword) {
  if (!keyword->place || lf_one_in(edit, 8))
    keyword->place = lf_choose_place(edit, LF_WORDS | LF_TAG_NAME);
  struct lf_bytes *text = &keyword->text;
  if (!keyword->place || !text->length)
    return false;
  if (text->data[0] == own_byte(edit, keyword->place->start - 1U))
    *text = (struct lf_bytes){text->data + 1, text->length - 1};
  return true;
}

// An end tag changes with its start tag. At times, the old word's arguments go with it.
static bool replace_keyword(struct lf_edit *edit) {
  struct keyword keyword = choose_keyword(edit);
  if (!settle(edit, &keyword))
    return false;
  const struct lf_fragment *place = keyword.place;
  const struct lf_fragment *element =
      place->kind == LF_TAG_NAME ? lf_enclosing(edit->own, place, LF_ELEMENT) : NULL;
  if (element) {
    lf_draft_renamed(edit, element, place, keyword.text);
    return put_over(edit, element);
  }
  lf_draft(edit, keyword.text);
  const struct lf_fragment *term =
      lf_one_in(edit, 4) ? lf_enclosing(edit->own, place, LF_TERM) : NULL;
  return put_over(edit, term ? term : place);
}

// A copy of the member around the place, with the new word.
static bool insert_keyword_member(struct lf_edit *edit) {
  struct keyword keyword = choose_keyword(edit);
  const struct lf_fragment *member =
      settle(edit, &keyword) ? lf_enclosing(edit->own, keyword.place, LF_MEMBERS) : NULL;
  if (!member)
    return false;
  lf_draft_renamed(edit, member, keyword.place, keyword.text);
  const struct lf_fragment *other =
      lf_one_in(edit, 2) ? member : lf_choose_place(edit, member->kind);
  return put_beside(edit, other);
}

// x becomes word(x), word(a, x) or the like.
static bool call_keyword(struct lf_edit *edit) {
  const struct lf_bytes word = choose_keyword(edit).text;
  const struct lf_fragment *place = lf_choose_place(edit, LF_OPERANDS);
  if (!place || !word.length)
    return false;
  lf_draft(edit, word);
  lf_draft_byte(edit, '(');
  lf_draft(edit, lf_own_bytes(edit, place));
  const struct lf_fragment *item = lf_choose_donor(edit, place, LF_ITEM).fragment;
  for (uint32_t more = lf_below(edit, 1 + lf_below(edit, 4)); more > 0; more--) {
    lf_draft_byte(edit, item && item->separator == ';' ? ';' : ',');
    draft_operand(edit, place);
  }
  lf_draft_byte(edit, ')');
  return put_over(edit, place);
}

static bool insert_keyword(struct lf_edit *edit) {
  lf_draft(edit, choose_keyword(edit).text);
  return put_anywhere(edit);
}

// The weights are guesses.
const struct lf_text_mutator lf_text_mutators[] = {
    {"extreme_number", extreme_number, LF_TEXT_LITERALS, 5},
    {"nearby_number", nearby_number, LF_TEXT_LITERALS, 2},
    {"other_literal", other_literal, LF_TEXT_LITERALS, 6},
    {"empty_pair", empty_pair, LF_TEXT_LITERALS, 3},
    {"replace_like", replace_like, LF_TEXT_FRAGMENTS, 6},
    {"replace_member", replace_member, LF_TEXT_FRAGMENTS, 6},
    {"replace_operand", replace_operand, LF_TEXT_FRAGMENTS, 6},
    {"insert_member", insert_member, LF_TEXT_FRAGMENTS, 8},
    {"delete_member", delete_member, LF_TEXT_FRAGMENTS, 6},
    {"exchange", exchange, LF_TEXT_FRAGMENTS, 2},
    {"wrap", wrap, LF_TEXT_FRAGMENTS, 4},
    {"bracket", bracket, LF_TEXT_FRAGMENTS, 3},
    {"unwrap", unwrap, LF_TEXT_FRAGMENTS, 3},
    {"replace_operator", replace_operator, LF_TEXT_FRAGMENTS, 3},
    {"chain", chain, LF_TEXT_FRAGMENTS, 7},
    {"insert_fragment", insert_fragment, LF_TEXT_FRAGMENTS, 4},
    {"repeat_member", repeat_member, LF_TEXT_REPEATS, 2},
    {"repeat_nesting", repeat_nesting, LF_TEXT_REPEATS, 2},
    {"replace_keyword", replace_keyword, LF_TEXT_KEYWORDS, 8},
    {"insert_keyword_member", insert_keyword_member, LF_TEXT_KEYWORDS, 4},
    {"call_keyword", call_keyword, LF_TEXT_KEYWORDS, 2},
    {"insert_keyword", insert_keyword, LF_TEXT_KEYWORDS, 2},
};
const size_t lf_text_mutator_count = LF_COUNT(lf_text_mutators);

bool lf_mutate_text(struct lf_edit *edit, uint32_t parts) {
  enum { HEAVIEST = 8, MOST_DRAWS = 256, MOST_TRIES = 16 };
  for (unsigned draws = 0, tries = 0; draws < MOST_DRAWS && tries < MOST_TRIES; draws++) {
    const struct lf_text_mutator *mutator =
        &lf_text_mutators[lf_below(edit, LF_COUNT(lf_text_mutators))];
    if (!(mutator->part & parts) || lf_below(edit, HEAVIEST) >= mutator->weight)
      continue;
    edit->draft_length = 0;
    if (mutator->apply(edit))
      return true;
    tries++;
  }
  return false;
}
