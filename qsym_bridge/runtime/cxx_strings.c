// Models of the methods of std::string that are in libstdc++ or libc++, and so have no bitcode.
//
// The libraries' own `memcpy` is the runtime's, so most copies have labels already.
#include "cxx_library.h"

// A method's symbol. _ZNK is for the const ones.
#define LIBSTDCXX(start, method) start##St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE##method
#define LIBCXX(start, method)                                                                      \
  start##St3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE##method

// For a method that both libraries have.
#define BOTH(model, start, method, ...)                                                            \
  model(LIBSTDCXX(start, method), lf_libstdcxx_text, ##__VA_ARGS__)                                \
      model(LIBCXX(start, method), lf_libcxx_text, ##__VA_ARGS__)

static struct lf_text c_string(const char *text) {
  return (struct lf_text){text, __real_strnlen(text, PTRDIFF_MAX)};
}

#define APPEND(name, text_of)                                                                      \
  LF_CXX_MODEL(void *, name, (void *self, char character)) {                                       \
    const struct lf_frame frame = LF_ENTER(LF_WRAPPER(name));                                      \
    LF_REAL(name)(self, character);                                                                \
    const struct lf_text text = text_of(self);                                                     \
    lf_shadow_store(text.bytes + text.size - 1, 1, frame.labels[1]);                               \
    return self;                                                                                   \
  }

BOTH(APPEND, _ZN, 9push_backEc)
APPEND(LIBSTDCXX(_ZN, pLEc), lf_libstdcxx_text) // operator+=

// libc++ copies a short string as three words.
#define COPY(name)                                                                                 \
  LF_CXX_MODEL(void *, name, (void *self, const void *other)) {                                    \
    LF_REAL(name)(self, other);                                                                    \
    const struct lf_text text = lf_libcxx_text(self);                                              \
    lf_shadow_move(text.bytes, lf_libcxx_text(other).bytes, text.size);                            \
    return self;                                                                                   \
  }

COPY(LIBCXX(_ZN, C1ERKS5_))
COPY(LIBCXX(_ZN, C2ERKS5_))
COPY(LIBCXX(_ZN, aSERKS5_)) // operator=

static int compare(const struct lf_frame *frame, struct lf_text a, struct lf_text b, int actual) {
  return lf_compare(frame, a.bytes, b.bytes, lf_min(a.size, b.size), LF_BYTES,
                    (int)(a.size - b.size), actual);
}

#define COMPARE(name, text_of, other_text_of)                                                      \
  LF_CXX_MODEL(int, name, (const void *self, const void *other)) {                                 \
    const struct lf_frame frame = LF_ENTER(LF_WRAPPER(name));                                      \
    return compare(&frame, text_of(self), other_text_of(other), LF_REAL(name)(self, other));       \
  }

BOTH(COMPARE, _ZNK, 7compareEPKc, c_string)
COMPARE(LIBSTDCXX(_ZNK, 7compareERKS4_), lf_libstdcxx_text, lf_libstdcxx_text)

#define COMPARE_PART(name, text_of, word, parameters, arguments)                                   \
  LF_CXX_MODEL(                                                                                    \
      int, name,                                                                                   \
      (const void *self, size_t start, size_t count, const void *other LF_UNPACK parameters)) {    \
    const struct lf_frame frame = LF_ENTER(LF_WRAPPER(name));                                      \
    lf_pin(frame.site, frame.labels[1], start);                                                    \
    lf_pin(frame.site, frame.labels[2], count);                                                    \
    const int actual = LF_REAL(name)(self, start, count, other LF_UNPACK arguments);               \
    return compare(&frame, lf_part_of(text_of(self), start, count), word, actual);                 \
  }

BOTH(COMPARE_PART, _ZNK, 7compareEmmPKc, c_string(other), (), ())
BOTH(COMPARE_PART, _ZNK, 7compareEmmPKcm, ((struct lf_text){other, size}), (, size_t size),
     (, size))
COMPARE_PART(LIBSTDCXX(_ZNK, 7compareEmmRKS4_), lf_libstdcxx_text, lf_libstdcxx_text(other), (), ())

// `find` looks from `start` on, and `rfind` up to it.
static size_t find(const struct lf_frame *frame, struct lf_text text, struct lf_text word,
                   size_t start, bool is_backwards, size_t actual) {
  lf_pin(frame->site, frame->labels[2], start);
  const struct lf_text part = is_backwards
                                  ? lf_part_of(text, 0, lf_min(start, text.size) + word.size)
                                  : lf_part_of(text, start, SIZE_MAX);
  lf_find_index(frame, text.bytes, part, word, is_backwards, actual);
  return actual;
}

#define FIND(name, text_of, is_backwards, type, word, parameters, arguments)                       \
  LF_CXX_MODEL(size_t, name, (const void *self, type other, size_t start LF_UNPACK parameters)) {  \
    const struct lf_frame frame = LF_ENTER(LF_WRAPPER(name));                                      \
    const size_t actual = LF_REAL(name)(self, other, start LF_UNPACK arguments);                   \
    return find(&frame, text_of(self), word, start, is_backwards, actual);                         \
  }

#define FINDS(method, is_backwards)                                                                \
  BOTH(FIND, _ZNK, method##Ecm, is_backwards, char, ((struct lf_text){&other, 1}), (), ())         \
  BOTH(FIND, _ZNK, method##EPKcmm, is_backwards, const char *, ((struct lf_text){other, size}),    \
       (, size_t size), (, size))                                                                  \
  FIND(LIBSTDCXX(_ZNK, method##EPKcm), lf_libstdcxx_text, is_backwards, const char *,              \
       c_string(other), (), ())                                                                    \
  FIND(LIBSTDCXX(_ZNK, method##ERKS4_m), lf_libstdcxx_text, is_backwards, const void *,            \
       lf_libstdcxx_text(other), (), ())

FINDS(4find, false)
FINDS(5rfind, true)

// libc++ has this form of `rfind` only inline, and the pass calls for this one instead.
size_t LF_WRAPPER(LIBCXX(_ZNK, 5rfindEPKcm))(const void *self, const char *other, size_t start) {
  const struct lf_frame frame = LF_ENTER(LF_WRAPPER(LIBCXX(_ZNK, 5rfindEPKcm)));
  const struct lf_text word = c_string(other);
  const size_t actual = LF_REAL(LIBCXX(_ZNK, 5rfindEPKcmm))(self, other, start, word.size);
  return find(&frame, lf_libcxx_text(self), word, start, true, actual);
}
