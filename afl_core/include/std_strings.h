// Reads the strings of libstdc++ and libc++, whose ABIs fix their layouts.
#ifndef LEOFUZZ_STD_STRINGS_H
#define LEOFUZZ_STD_STRINGS_H

#include <stddef.h>

struct lf_text {
  const char *bytes;
  size_t size;
};

static inline struct lf_text lf_libstdcxx_text(const void *string) {
  return *(const struct lf_text *)string;
}

// A short string lies in the object, after a byte that holds twice its size.
static inline struct lf_text lf_libcxx_text(const void *string) {
  const struct {
    size_t odd_capacity, size;
    const char *bytes;
  } *long_string = string;
  const unsigned char first = *(const unsigned char *)string;
  return first % 2 ? (struct lf_text){long_string->bytes, long_string->size}
                   : (struct lf_text){(const char *)string + 1, first / 2};
}

// As `substr`, but empty where that throws.
static inline struct lf_text lf_part_of(struct lf_text text, size_t start, size_t count) {
  start = start < text.size ? start : text.size;
  return (struct lf_text){text.bytes + start,
                          count < text.size - start ? count : text.size - start};
}

#endif
