#include "records.h"

#include <string.h>

// Guesses.
enum { WIDEST_GAP = 64, MOST_DOUBLINGS = 8, TYPE_REACH = 4 };

static uint32_t below(const struct lf_record_edit *edit, uint32_t bound) {
  return lf_random_below(edit->mutation->random, bound);
}

static uint32_t size_of(struct lf_range range) { return range.end - range.start; }

// Records

static bool are_alike(const struct lf_span *a, const struct lf_span *b) {
  enum { SLACK = 8 }; // a span's place is learnt only roughly
  return (a->start - a->field) - (b->start - b->field) + SLACK <= 2 * SLACK;
}

// The bytes between it and the nearest span like it, which hold a type, a checksum or padding.
static uint32_t gap_beside(const struct lf_layout *layout, const struct lf_span *span) {
  const struct lf_range own = lf_span_extent(span);
  uint32_t gap = UINT32_MAX;
  for (const struct lf_span *other = layout->spans; other < layout->spans + layout->count;
       other++) {
    const struct lf_range theirs = lf_span_extent(other);
    if (other != span && are_alike(span, other))
      gap = lf_min(gap, lf_min(theirs.start - own.end, own.start - theirs.end));
  }
  return gap;
}

struct record {
  struct lf_range range;
  uint32_t span; // its index
};

// Whether a gap belongs before a span or after it is not known, so `gap_leads` is a guess.
static struct record choose_record(const struct lf_record_edit *edit,
                                   const struct lf_layout *layout, uint32_t input_length,
                                   bool gap_leads) {
  static const uint8_t usual_gaps[] = {0, 1, 2, 4};
  const uint32_t index = below(edit, layout->count);
  struct lf_range range = lf_span_extent(&layout->spans[index]);
  uint32_t gap = gap_beside(layout, &layout->spans[index]);
  if (gap > WIDEST_GAP)
    gap = usual_gaps[below(edit, LF_COUNT(usual_gaps))];
  if (gap_leads)
    range.start -= lf_min(gap, range.start);
  else
    range.end = lf_min(range.end + gap, input_length);
  return (struct record){range, index};
}

static struct record own_record(const struct lf_record_edit *edit, bool gap_leads) {
  return choose_record(edit, edit->layout, edit->mutation->length, gap_leads);
}

static uint64_t spans_outside(const struct lf_layout *layout, struct record record) {
  return lf_spans_around(layout, record.range) & ~(UINT64_C(1) << record.span);
}

static uint64_t spans_with(const struct lf_layout *layout, uint32_t index) {
  return lf_spans_around(layout, lf_span_extent(&layout->spans[index])) | UINT64_C(1) << index;
}

// A record that is taken out of its input, with its spans.
struct copy {
  struct lf_mutation bytes;
  struct lf_layout layout;
  uint32_t span; // its own
};

static bool take_copy(struct lf_record_edit *edit, struct copy *copy, const uint8_t *data,
                      const struct lf_layout *layout, struct record record) {
  const struct lf_range range = record.range;
  if (size_of(range) > sizeof edit->scratch)
    return false;
  copy->bytes = (struct lf_mutation){.data = edit->scratch,
                                     .length = size_of(range),
                                     .capacity = sizeof edit->scratch,
                                     .random = edit->mutation->random};
  memcpy(edit->scratch, data + range.start, size_of(range));
  copy->layout.count = copy->span = 0;
  for (uint32_t index = 0; index < layout->count; index++) {
    struct lf_span span = layout->spans[index];
    const struct lf_range extent = lf_span_extent(&span);
    if (extent.start < range.start || extent.end > range.end)
      continue;
    if (index == record.span)
      copy->span = copy->layout.count;
    span.field -= range.start, span.start -= range.start, span.end -= range.start;
    lf_layout_add(&copy->layout, span);
  }
  return copy->layout.count;
}

static bool put_copy(struct lf_record_edit *edit, const struct copy *copy, struct lf_range old,
                     uint64_t resized) {
  const struct lf_bytes bytes = {copy->bytes.data, copy->bytes.length};
  if (!lf_layout_replace(edit->layout, edit->mutation, old, bytes, resized))
    return false;
  for (uint32_t index = 0; index < copy->layout.count; index++) {
    struct lf_span span = copy->layout.spans[index];
    span.field += old.start, span.start += old.start, span.end += old.start;
    lf_layout_add(edit->layout, span);
  }
  return true;
}

// Before a record, after it, in its place, or as the last thing inside it.
static bool put_somewhere(struct lf_record_edit *edit, const struct copy *copy, bool gap_leads) {
  const struct record other = own_record(edit, gap_leads);
  const uint32_t start = other.range.start, end = other.range.end;
  const uint32_t inner_end = edit->layout->spans[other.span].end;
  const struct lf_range places[] = {{start, start}, {end, end}, {end, end}, {start, end}};
  const uint32_t place = below(edit, LF_COUNT(places) + 1);
  return place < LF_COUNT(places)
             ? put_copy(edit, copy, places[place], spans_outside(edit->layout, other))
             : put_copy(edit, copy, (struct lf_range){inner_end, inner_end},
                        spans_with(edit->layout, other.span));
}

// Contents

// Cuts a span's end off, or goes on with zeros, random bytes or what it has.
static bool resize(struct lf_layout *layout, struct lf_mutation *input, uint32_t index) {
  struct lf_random *random = input->random;
  const struct lf_span span = layout->spans[index];
  const uint32_t has = span.end - lf_min(span.end, lf_max(span.start, span.field + span.width));
  const uint32_t amount = 1 + lf_random_below(random, 2U << lf_random_below(random, 10));
  if (lf_random_one_in(random, 3))
    return has && lf_layout_replace(layout, input,
                                    (struct lf_range){span.end - lf_min(amount, has), span.end},
                                    (struct lf_bytes){0}, spans_with(layout, index));
  if (!lf_layout_replace(layout, input, (struct lf_range){span.end, span.end},
                         (struct lf_bytes){NULL, amount}, spans_with(layout, index)))
    return false;
  const uint32_t filling = lf_random_below(random, has ? 3 : 2);
  for (uint8_t *at = input->data + span.end; at < input->data + span.end + amount; at++)
    *at = filling == 0 ? 0 : filling == 1 ? lf_random_next(random) : *(at - has);
  return true;
}

// A type stands just before the length, or just after it.
static void change_type(const struct lf_record_edit *edit, struct copy *copy, bool gap_leads) {
  const struct lf_dictionary *tokens = &edit->mutation->dictionaries[below(edit, LF_DICTIONARIES)];
  const struct lf_span *span = &copy->layout.spans[copy->span];
  uint8_t noise[TYPE_REACH];
  lf_write_integer(noise, sizeof noise, false, lf_random_next(edit->mutation->random));
  const struct lf_bytes type = tokens->count ? tokens->tokens[below(edit, tokens->count)]
                                             : (struct lf_bytes){noise, sizeof noise};
  const uint32_t start = gap_leads ? 0 : span->field + span->width;
  const uint32_t end = gap_leads ? span->field : copy->bytes.length;
  memcpy(copy->bytes.data + start, type.data, lf_min(lf_min(type.length, TYPE_REACH), end - start));
}

// The mutators

static bool resize_record(struct lf_record_edit *edit, bool gap_leads) {
  (void)gap_leads;
  return resize(edit->layout, edit->mutation, below(edit, edit->layout->count));
}

static bool drop_record(struct lf_record_edit *edit, bool gap_leads) {
  const struct record record = own_record(edit, gap_leads);
  return lf_layout_replace(edit->layout, edit->mutation, record.range, (struct lf_bytes){0},
                           spans_outside(edit->layout, record));
}

static bool repeat_record(struct lf_record_edit *edit, bool gap_leads) {
  const struct record record = own_record(edit, gap_leads);
  struct copy copy;
  if (!take_copy(edit, &copy, edit->mutation->data, edit->layout, record))
    return false;
  const uint32_t size = copy.bytes.length;
  for (uint32_t more = below(edit, 1U << below(edit, MOST_DOUBLINGS + 1)); more > 0; more--)
    lf_replace(&copy.bytes, copy.bytes.length, 0, copy.bytes.data, size);
  return put_copy(edit, &copy, (struct lf_range){record.range.end, record.range.end},
                  spans_outside(edit->layout, record));
}

static bool splice_record(struct lf_record_edit *edit, bool gap_leads) {
  const struct lf_bytes partner = edit->mutation->partner;
  struct copy copy;
  return edit->partner_layout->count &&
         take_copy(edit, &copy, partner.data, edit->partner_layout,
                   choose_record(edit, edit->partner_layout, partner.length, gap_leads)) &&
         put_somewhere(edit, &copy, gap_leads);
}

static bool invent_record(struct lf_record_edit *edit, bool gap_leads) {
  struct copy copy;
  if (!take_copy(edit, &copy, edit->mutation->data, edit->layout, own_record(edit, gap_leads)))
    return false;
  change_type(edit, &copy, gap_leads);
  if (below(edit, 2))
    resize(&copy.layout, &copy.bytes, copy.span);
  return put_somewhere(edit, &copy, gap_leads);
}

bool lf_mutate_record(struct lf_record_edit *edit) {
  static bool (*const mutators[])(struct lf_record_edit *, bool) = {
      resize_record, resize_record, drop_record, repeat_record, splice_record, invent_record};
  const bool gap_leads = below(edit, 2);
  return edit->layout->count && mutators[below(edit, LF_COUNT(mutators))](edit, gap_leads);
}
