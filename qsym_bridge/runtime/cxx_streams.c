// Models of the streams of libstdc++ and libc++, which have no bitcode.
//
// The libraries' own `read`, `fread` and `memcpy` are the runtime's, so their buffers and bulk
// copies have labels already. What is left is single characters, and std::cin, which by default has
// no buffer but reads through stdio.
#include "cxx_library.h"

#include <stdio.h>

// Offsets in the libraries' classes, which their ABIs fix.
struct library {
  size_t buffer_in_basic_ios, window_in_streambuf;
};
static const struct library libstdcxx = {232, 8}, libcxx = {40, 16};

// Of a streambuf, what it holds for reading.
struct window {
  const char *begin, *next, *end;
};
struct istream {
  const ptrdiff_t *methods;
  size_t count; // of characters that the last read took
};

// Its basic_ios, which is a virtual base.
static const char *base_of(const struct istream *stream) {
  enum { BASE_OFFSET_SLOT = -3 };
  return (const char *)stream + stream->methods[BASE_OFFSET_SLOT];
}

static const struct window *of_buffer(struct library library, const char *buffer) {
  return buffer ? (const struct window *)(buffer + library.window_in_streambuf) : NULL;
}

static const struct window *of_stream(struct library library, const struct istream *stream) {
  return of_buffer(library, *(const char *const *)(base_of(stream) + library.buffer_in_basic_ios));
}

// Of the character that was just taken (1 back), or looked at (0 back).
static lf_term character_of(const struct window *buffer, int character, int back) {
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
static void note_text(const struct window *buffer, const char *text, size_t size, size_t skipped) {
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

// For a method that both libraries have.
#define ISTREAM(model, method, ...)                                                                \
  model(_ZNSi##method, libstdcxx, __VA_ARGS__)                                                     \
      model(_ZNSt3__113basic_istreamIcNS_11char_traitsIcEEE##method, libcxx, __VA_ARGS__)
#define STREAMBUF(model, method, ...)                                                              \
  model(_ZNSt15basic_streambufIcSt11char_traitsIcEE##method, libstdcxx, __VA_ARGS__)               \
      model(_ZNSt3__115basic_streambufIcNS_11char_traitsIcEEE##method, libcxx, __VA_ARGS__)

#define CHARACTER(name, library, window_of, back)                                                  \
  LF_CXX_MODEL(int, name, (void *self)) {                                                          \
    const struct lf_frame frame = LF_ENTER(LF_WRAPPER(name));                                      \
    const int character = LF_REAL(name)(self);                                                     \
    lf_leave(&frame, character_of(window_of(library, self), character, back));                     \
    return character;                                                                              \
  }

ISTREAM(CHARACTER, 3getEv, of_stream, 1)
ISTREAM(CHARACTER, 4peekEv, of_stream, 0)
STREAMBUF(CHARACTER, 6sbumpcEv, of_buffer, 1)
STREAMBUF(CHARACTER, 5sgetcEv, of_buffer, 0)
STREAMBUF(CHARACTER, 6snextcEv, of_buffer, 0)

// It leaves `size` characters at `to`.
#define INTO(name, library, size, parameters, arguments)                                           \
  LF_CXX_MODEL(void *, name, (struct istream * self, char *to LF_UNPACK parameters)) {             \
    LF_REAL(name)(self, to LF_UNPACK arguments);                                                   \
    const size_t stored = size;                                                                    \
    note_text(of_stream(library, self), to, stored, self->count - stored);                         \
    return self;                                                                                   \
  }

ISTREAM(INTO, 3getERc, self->count, (), ())
ISTREAM(INTO, 7getlineEPcl, __real_strnlen(to, self->count), (, size_t room), (, room))
ISTREAM(INTO, 7getlineEPclc, __real_strnlen(to, self->count), (, size_t room, char end),
        (, room, end))

#define READ(name, library, ...)                                                                   \
  LF_CXX_MODEL(void *, name, (struct istream * self, char *to, size_t size)) {                     \
    const struct lf_frame frame = LF_ENTER(LF_WRAPPER(name));                                      \
    lf_check_access(frame.site, to, frame.labels[1], size, frame.labels[2]);                       \
    lf_pin(frame.site, frame.labels[2], size);                                                     \
    LF_REAL(name)(self, to, size);                                                                 \
    note_text(of_stream(library, self), to, self->count, 0);                                       \
    return self;                                                                                   \
  }

ISTREAM(READ, 4readEPcl, )

// libc++'s stringbuf::str, which copies a short string as three words.
#define SET_TEXT                                                                                   \
  _ZNSt3__115basic_stringbufIcNS_11char_traitsIcEENS_9allocatorIcEEE3strERKNS_12basic_stringIcS2_S4_EE
LF_CXX_MODEL(void, SET_TEXT, (char *self, const void *string)) {
  LF_REAL(SET_TEXT)(self, string);
  const struct window *buffer = of_buffer(libcxx, self);
  const struct lf_text text = lf_libcxx_text(string);
  lf_shadow_move(buffer->begin, text.bytes, lf_min(text.size, buffer->end - buffer->begin));
}

static bool is_good(const struct istream *stream) {
  enum { STATE_IN_BASIC_IOS = 32 };
  return !*(const int *)(base_of(stream) + STATE_IN_BASIC_IOS);
}

// `ends` characters follow the text, unless the input has ended.
#define TEXT(name, parameters, arguments, ends)                                                    \
  LF_CXX_MODEL(void *, name, (struct istream * self, void *string LF_UNPACK parameters)) {         \
    LF_REAL(name)(self, string LF_UNPACK arguments);                                               \
    const struct lf_text text = lf_libstdcxx_text(string);                                         \
    note_text(of_stream(libstdcxx, self), text.bytes, text.size, is_good(self) ? (ends) : 0);      \
    return self;                                                                                   \
  }

// std::getline, without and with a delimiter, and operator>> for a string. libc++ has them inline.
TEXT(
    _ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE,
    (), (), 1)
TEXT(
    _ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EES4_,
    (, char end), (, end), 1)
TEXT(
    _ZStrsIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE,
    (), (), 0)
