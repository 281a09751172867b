#include "edit.h"

#include <string.h>

static bool passes(const struct lf_edit *edit, const struct lf_filter *filter,
                   const struct lf_fragment *each) {
  const struct lf_fragment *within = filter->within, *outside = filter->outside;
  return (!filter->lead || each->lead == filter->lead) &&
         (!filter->neighbours || each->neighbours == filter->neighbours) &&
         (!within || (lf_encloses(within, each) && !lf_encloses(each, within))) &&
         (!outside || each->end <= outside->start || each->start >= outside->end) &&
         (!filter->with_roles_of || each->roles == filter->with_roles_of->roles) &&
         (!filter->grouped_with ||
          lf_vocabulary_groups(edit->vocabulary, each->key, filter->grouped_with));
}

const struct lf_fragment *lf_choose(const struct lf_edit *edit, const struct lf_text *text,
                                    struct lf_filter filter) {
  uint16_t found[LF_MOST_FRAGMENTS];
  uint32_t count = 0;
  for (uint32_t index = 0; index < text->count; index++)
    if (text->fragments[index].kind & filter.kinds &&
        passes(edit, &filter, &text->fragments[index]))
      found[count++] = index;
  return count ? &text->fragments[found[lf_below(edit, count)]] : NULL;
}

static uint32_t occurrences(const struct lf_text *text, uint32_t key) {
  uint32_t count = 0;
  for (uint32_t index = 0; index < text->count; index++)
    count += text->fragments[index].key == key;
  return count;
}

const struct lf_fragment *lf_choose_place(const struct lf_edit *edit, uint16_t kinds) {
  enum { MOST_DRAWS = 3 };
  const bool wants_operand = kinds & (LF_GROUP | LF_ITEM);
  for (unsigned draws = 1;; draws++) {
    const struct lf_fragment *place =
        lf_choose(edit, edit->own, (struct lf_filter){.kinds = kinds});
    if (!place || draws == MOST_DRAWS)
      return place;
    const bool is_common = place->key && lf_below(edit, occurrences(edit->own, place->key)) > 2;
    if (!is_common && !(wants_operand && place->roles))
      return place;
  }
}

const struct lf_fragment *lf_enclosing(const struct lf_text *text, const struct lf_fragment *inner,
                                       uint16_t kinds) {
  const struct lf_fragment *smallest = NULL;
  for (const struct lf_fragment *each = text->fragments; each < text->fragments + text->count;
       each++)
    if (each->kind & kinds && lf_encloses(each, inner) &&
        (!smallest || lf_encloses(smallest, each)))
      smallest = each;
  return smallest;
}

struct lf_donor lf_choose_donor(const struct lf_edit *edit, const struct lf_fragment *place,
                                uint16_t kinds) {
  const struct lf_text *text = lf_one_in(edit, 2) ? edit->own : edit->partner;
  const struct lf_fragment *outside = text == edit->own ? place : NULL;
  const struct lf_filter filters[] = {
      {.kinds = kinds, .outside = outside, .with_roles_of = place, .lead = place->lead},
      {.kinds = kinds, .outside = outside, .with_roles_of = place, .neighbours = place->neighbours},
      {.kinds = kinds, .outside = outside, .with_roles_of = place},
  };
  const struct lf_fragment *fragment = NULL;
  for (uint32_t next = lf_below(edit, LF_COUNT(filters)); !fragment && next < LF_COUNT(filters);)
    fragment = lf_choose(edit, text, filters[next++]);
  return (struct lf_donor){text, fragment};
}

void lf_draft(struct lf_edit *edit, struct lf_bytes bytes) {
  if (bytes.length && edit->draft_length + (uint64_t)bytes.length <= LF_DRAFT_BYTES)
    memcpy(edit->draft + edit->draft_length, bytes.data, bytes.length);
  edit->draft_length = lf_min(edit->draft_length + (uint64_t)bytes.length, LF_DRAFT_BYTES + 1);
}

void lf_draft_byte(struct lf_edit *edit, uint8_t byte) {
  lf_draft(edit, (struct lf_bytes){&byte, byte != 0});
}

void lf_draft_string(struct lf_edit *edit, const char *string) {
  lf_draft(edit, (struct lf_bytes){(uint8_t *)string, strlen(string)});
}

void lf_draft_own(struct lf_edit *edit, uint32_t start, uint32_t end) {
  lf_draft(edit, lf_text_between(edit->own, start, end));
}

void lf_draft_donor(struct lf_edit *edit, struct lf_donor donor) {
  lf_draft(edit, lf_text_between(donor.text, donor.fragment->start, donor.fragment->end));
}

// By bytes, since an end tag has no fragments.
void lf_draft_renamed(struct lf_edit *edit, const struct lf_fragment *part,
                      const struct lf_fragment *word, struct lf_bytes name) {
  const struct lf_bytes old = lf_own_bytes(edit, word);
  const uint8_t *bytes = edit->own->window.data;
  uint32_t done = part->start;
  for (uint32_t start = done; start < part->end; start++) {
    uint32_t end = start;
    while (end < part->end && lf_is_word_byte(bytes[end]))
      end++;
    if (end - start == old.length && memcmp(bytes + start, old.data, old.length) == 0) {
      lf_draft_own(edit, done, start);
      lf_draft(edit, name);
      done = end;
    }
    start = end;
  }
  lf_draft_own(edit, done, part->end);
}

bool lf_put_draft(struct lf_edit *edit, uint32_t start, uint32_t end) {
  const uint32_t length = edit->draft_length;
  edit->draft_length = 0;
  if (length > LF_DRAFT_BYTES ||
      (length == end - start && memcmp(edit->draft, edit->own->window.data + start, length) == 0))
    return false;
  return lf_replace(edit->mutation, edit->own->offset + start, end - start, edit->draft, length);
}
