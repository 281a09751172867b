// Models of libstdc++'s streams and strings, which have no bitcode.
//
// The library's own `read` and `memcpy` are the runtime's, so its buffers and bulk copies have
// labels already. What is left is single characters, and std::cin, which by default has no buffer
// but reads through stdio. The real functions are weak, since a C program has none of them.
#include "tracer.h"

#include <stdio.h>

// The beginnings of the library's classes, which its ABI fixes.
struct streambuf {
  void *methods;
  const char *begin, *next, *end;
};
struct istream {
  const ptrdiff_t *methods;
  size_t count; // of characters that the last read took
};
struct string {
  const char *text;
  size_t size;
};

// Its basic_ios, which is a virtual base.
static const char *base_of(const struct istream *stream) {
  enum { BASE_OFFSET_SLOT = -3 };
  return (const char *)stream + stream->methods[BASE_OFFSET_SLOT];
}

static const struct streambuf *buffer_of(const struct istream *stream) {
  enum { BUFFER_IN_BASIC_IOS = 232 };
  return *(const struct streambuf *const *)(base_of(stream) + BUFFER_IN_BASIC_IOS);
}

// Of the character that was just taken (1 back), or looked at (0 back).
static lf_term character_of(const struct streambuf *buffer, int character, int back) {
  if (character == EOF || !buffer)
    return 0;
  if (!buffer->next)
    return lf_character(character, lf_stdin_offset() - back);
  const char *place = buffer->next - back;
  if (place < buffer->begin || place >= buffer->end || lf_shadow_is_clear(place, 1))
    return 0;
  return lf_resize(LF_OP_ZEXT, lf_shadow_load(place, 1), 32);
}

// Labels `size` characters that were read, and after which `skipped` more were taken.
static void note_text(const struct istream *stream, const char *text, size_t size, size_t skipped) {
  const struct streambuf *buffer = buffer_of(stream);
  if (!buffer || !size)
    return;
  if (!buffer->next) {
    const int64_t end = lf_stdin_offset();
    if (end >= (int64_t)(size + skipped))
      lf_note_read(text, size, end - (int64_t)(size + skipped));
  } else if (buffer->next - buffer->begin > (ptrdiff_t)skipped) {
    // The library copies a lone character, and the first in a fresh buffer, without memcpy.
    const char *end = buffer->next - skipped;
    const size_t held = lf_min(size, end - buffer->begin);
    lf_shadow_move(text + size - held, end - held, held);
  }
}

#define MODEL(result, name, parameters)                                                            \
  __attribute__((weak)) result __real_##name parameters;                                           \
  result __wrap_##name parameters

#define CHARACTER(name, buffer, back)                                                              \
  MODEL(int, name, (void *self)) {                                                                 \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    const int character = __real_##name(self);                                                     \
    lf_leave(&frame, character_of(buffer, character, back));                                       \
    return character;                                                                              \
  }

CHARACTER(_ZNSi3getEv, buffer_of(self), 1)
CHARACTER(_ZNSi4peekEv, buffer_of(self), 0)
CHARACTER(_ZNSt15basic_streambufIcSt11char_traitsIcEE6sbumpcEv, self, 1)
CHARACTER(_ZNSt15basic_streambufIcSt11char_traitsIcEE5sgetcEv, self, 0)
CHARACTER(_ZNSt15basic_streambufIcSt11char_traitsIcEE6snextcEv, self, 0)

// istream::get(char &)
MODEL(void *, _ZNSi3getERc, (struct istream * self, char *to)) {
  __real__ZNSi3getERc(self, to);
  note_text(self, to, self->count, 0);
  return self;
}

// istream::read
MODEL(void *, _ZNSi4readEPcl, (struct istream * self, char *to, size_t size)) {
  const struct lf_frame frame = LF_ENTER(__wrap__ZNSi4readEPcl);
  lf_check_access(frame.site, to, frame.labels[1], size, frame.labels[2]);
  lf_pin(frame.site, frame.labels[2], size);
  __real__ZNSi4readEPcl(self, to, size);
  note_text(self, to, self->count, 0);
  return self;
}

// istream::getline
MODEL(void *, _ZNSi7getlineEPcl, (struct istream * self, char *to, size_t room)) {
  __real__ZNSi7getlineEPcl(self, to, room);
  const size_t size = __real_strnlen(to, self->count);
  note_text(self, to, size, self->count - size);
  return self;
}

// `ends` characters follow the text, unless the input has ended.
#define TEXT(name, parameters, arguments, ends)                                                    \
  MODEL(void *, name, (struct istream * self, struct string * to LF_UNPACK parameters)) {          \
    __real_##name(self, to LF_UNPACK arguments);                                                   \
    note_text(self, to->text, to->size, is_good(self) ? (ends) : 0);                               \
    return self;                                                                                   \
  }

static bool is_good(const struct istream *stream) {
  enum { STATE_IN_BASIC_IOS = 32 };
  return !*(const int *)(base_of(stream) + STATE_IN_BASIC_IOS);
}

// std::getline, without and with a delimiter, and operator>> for a string
TEXT(
    _ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE,
    (), (), 1)
TEXT(
    _ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EES4_,
    (, char end), (, end), 1)
TEXT(
    _ZStrsIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE,
    (), (), 0)

// string::push_back and operator+=
#define APPEND(name)                                                                               \
  MODEL(void *, name, (struct string * self, char character)) {                                    \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    __real_##name(self, character);                                                                \
    lf_shadow_store(self->text + self->size - 1, 1, frame.labels[1]);                              \
    return self;                                                                                   \
  }

APPEND(_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9push_backEc)
APPEND(_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEpLEc)

// string::compare, with a C string and with another string
#define COMPARE(name, type, as_string)                                                             \
  MODEL(int, name, (const struct string *self, const type *other)) {                               \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    const struct string word = as_string;                                                          \
    return lf_compare(&frame, self->text, word.text, lf_min(self->size, word.size), LF_BYTES,      \
                      (int)(self->size - word.size), __real_##name(self, other));                  \
  }

COMPARE(_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7compareEPKc, char,
        ((struct string){other, __real_strnlen(other, PTRDIFF_MAX)}))
COMPARE(_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7compareERKS4_, struct string, *other)
