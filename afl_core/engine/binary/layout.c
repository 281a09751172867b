#include "layout.h"

void lf_layout_add(struct lf_layout *layout, struct lf_span span) {
  if (layout->count < LF_MOST_SPANS)
    layout->spans[layout->count++] = span;
}

struct lf_range lf_span_extent(const struct lf_span *span) {
  return (struct lf_range){lf_min(span->field, span->start),
                           lf_max(span->field + span->width, span->end)};
}

static uint64_t value_of(const struct lf_span *span, const uint8_t *data) {
  return lf_read_integer(data + span->field, span->width, span->big_endian);
}

void lf_layout_check(struct lf_layout *layout, struct lf_bytes input) {
  uint32_t kept = 0;
  for (uint32_t index = 0; index < layout->count; index++) {
    const struct lf_span span = layout->spans[index];
    if (lf_span_extent(&span).end <= input.length &&
        value_of(&span, input.data) == span.end - span.start)
      layout->spans[kept++] = span;
  }
  layout->count = kept;
}

bool lf_layout_has_field_at(const struct lf_layout *layout, uint32_t offset) {
  for (uint32_t index = 0; index < layout->count; index++)
    if (offset - layout->spans[index].field < layout->spans[index].width)
      return true;
  return false;
}

uint64_t lf_spans_around(const struct lf_layout *layout, struct lf_range range) {
  uint64_t set = 0;
  for (uint32_t index = 0; index < layout->count; index++)
    if (layout->spans[index].start <= range.start && range.end <= layout->spans[index].end)
      set |= UINT64_C(1) << index;
  return set;
}

// False if the change cuts through it. `growth` is modulo 2^32.
static bool move_span(struct lf_span *span, struct lf_range old, uint32_t growth, bool is_resized) {
  // What is added just after an empty record comes after its content too.
  const bool ends_at_field = span->end == span->field + span->width && span->end <= old.start;
  if (span->field >= old.end)
    span->field += growth;
  else if (span->field + span->width > old.start)
    return false;
  if (is_resized) {
    const bool holds_change = span->end >= old.end && span->end + growth >= span->start;
    span->end += growth;
    return holds_change;
  }
  if (span->start < old.end || ends_at_field)
    return span->end <= old.start;
  span->start += growth;
  span->end += growth;
  return true;
}

void lf_layout_resize(struct lf_layout *layout, uint8_t *data, struct lf_range old, uint32_t length,
                      uint64_t resized) {
  const uint32_t growth = length - (old.end - old.start);
  uint32_t kept = 0;
  for (uint32_t index = 0; index < layout->count; index++) {
    struct lf_span span = layout->spans[index];
    const bool is_resized = resized >> index & 1;
    if (!move_span(&span, old, growth, is_resized))
      continue;
    // A field that a mutator has made wrong stays as wrong.
    if (is_resized)
      lf_write_integer(data + span.field, span.width, span.big_endian,
                       value_of(&span, data) + growth);
    layout->spans[kept++] = span;
  }
  layout->count = kept;
}

bool lf_layout_replace(struct lf_layout *layout, struct lf_mutation *mutation, struct lf_range old,
                       struct lf_bytes bytes, uint64_t resized) {
  struct lf_mutation unfollowed = {
      .data = mutation->data, .length = mutation->length, .capacity = mutation->capacity};
  if (!lf_replace(&unfollowed, old.start, old.end - old.start, bytes.data, bytes.length))
    return false;
  mutation->length = unfollowed.length;
  lf_layout_resize(layout, mutation->data, old, bytes.length, resized);
  return true;
}

// Inserted bytes belong with the byte before them.
static void on_resize(struct lf_mutation *mutation, uint32_t offset, uint32_t old_length,
                      uint32_t length) {
  struct lf_layout *layout = mutation->follower;
  const struct lf_range old = {offset, offset + old_length};
  const struct lf_range owner = {offset - (offset && !old_length), old.end};
  lf_layout_resize(layout, mutation->data, old, length, lf_spans_around(layout, owner));
}

void lf_layout_follow(struct lf_layout *layout, struct lf_mutation *mutation) {
  mutation->on_resize = on_resize;
  mutation->follower = layout;
}
