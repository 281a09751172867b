// The lengths and offsets in a binary input, which are kept true as bytes come and go.
#ifndef LEOFUZZ_LAYOUT_H
#define LEOFUZZ_LAYOUT_H

#include "mutators.h"

enum { LF_MOST_SPANS = 64 }; // a set of them is the bits of one integer

enum lf_stream { LF_NO_STREAM, LF_ZLIB, LF_GZIP };

// A stretch of the input, and the field that holds its length. An offset's stretch starts at 0.
struct lf_span {
  uint32_t field, start, end;
  uint8_t width;
  bool big_endian;
  uint8_t stream; // if it is the content of one; see streams.h
};

struct lf_layout {
  struct lf_span spans[LF_MOST_SPANS];
  uint32_t count;
};

struct lf_range {
  uint32_t start, end;
};

// Nothing happens if the layout is full.
void lf_layout_add(struct lf_layout *layout, struct lf_span span);
// Drops the spans that are not true of this input.
void lf_layout_check(struct lf_layout *layout, struct lf_bytes input);
bool lf_layout_has_field_at(const struct lf_layout *layout, uint32_t offset);

// A span with its field.
struct lf_range lf_span_extent(const struct lf_span *span);
// The set of spans that hold all of a range.
uint64_t lf_spans_around(const struct lf_layout *layout, struct lf_range range);

// After `old` has been replaced with `length` bytes: the spans in `resized` and their fields take
// up the difference, those behind it move, and those that it cuts through are dropped.
void lf_layout_resize(struct lf_layout *layout, uint8_t *data, struct lf_range old, uint32_t length,
                      uint64_t resized);
// lf_replace, and then that.
bool lf_layout_replace(struct lf_layout *layout, struct lf_mutation *mutation, struct lf_range old,
                       struct lf_bytes bytes, uint64_t resized);
// From now on, each lf_replace on the mutation keeps the layout true.
void lf_layout_follow(struct lf_layout *layout, struct lf_mutation *mutation);

#endif
