// Models of the functions that copy and fill memory.
//
// The pass turns LLVM's own copies and fills into calls of __memmove_chk and __memset_chk.
#include "tracer.h"

void *__real___memmove_chk(void *to, const void *from, size_t size, size_t room);
void *__real___memset_chk(void *to, int byte, size_t size, size_t room);
char *__real___strncpy_chk(char *to, const char *from, size_t size, size_t room);
char *__real_strndup(const char *text, size_t most);

// Each is there plain, and in the form that _FORTIFY_SOURCE calls, which is told the room at `to`.
#define MODEL(result, name, parameters, call)                                                      \
  result __wrap___##name##_chk(LF_UNPACK parameters, size_t room) {                                \
    const struct lf_frame frame = LF_ENTER(__wrap___##name##_chk);                                 \
    return call;                                                                                   \
  }                                                                                                \
  result __wrap_##name parameters {                                                                \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    const size_t room = SIZE_MAX;                                                                  \
    return call;                                                                                   \
  }

static void touch(const struct lf_frame *frame, unsigned argument, const void *address,
                  lf_label size_label, size_t size) {
  lf_check_access(frame->site, address, frame->labels[argument], size, size_label);
}

static void pin(const struct lf_frame *frame, const void *to, const void *from, size_t size) {
  lf_pin(frame->site, frame->labels[0], (uintptr_t)to);
  lf_pin(frame->site, from ? frame->labels[1] : 0, (uintptr_t)from);
  lf_pin(frame->site, frame->labels[2], size);
}

// The shadow goes second, since a wild size should crash and not keep the runtime busy.
static char *transfer(void *to, const void *from, size_t size, size_t room) {
  __real___memmove_chk(to, from, size, room);
  lf_shadow_move(to, from, size);
  return to;
}

static char *move(const struct lf_frame *frame, void *to, const void *from, size_t size,
                  size_t room) {
  touch(frame, 0, to, frame->labels[2], size);
  touch(frame, 1, from, frame->labels[2], size);
  pin(frame, to, from, size);
  return transfer(to, from, size, room);
}

static void *fill(const struct lf_frame *frame, uint8_t *to, int byte, size_t size, size_t room) {
  touch(frame, 0, to, frame->labels[2], size);
  pin(frame, to, NULL, size);
  __real___memset_chk(to, byte, size, room);
  lf_shadow_clear(to, size);
  const lf_label label = frame->labels[1] ? lf_label_of(lf_extract(frame->labels[1], 0, 8)) : 0;
  for (size_t each = 0; label && each < size; ++each)
    lf_shadow_store(to + each, 1, label);
  return to;
}

static size_t length(const char *text) { return __real_strnlen(text, PTRDIFF_MAX); }

static char *copy_padded(const struct lf_frame *frame, char *to, const char *from, size_t size,
                         size_t room) {
  touch(frame, 0, to, frame->labels[2], size);
  pin(frame, to, from, size);
  __real___strncpy_chk(to, from, size, room);
  const size_t copied = lf_min(size, __real_strnlen(from, size) + 1);
  lf_shadow_move(to, from, copied);
  lf_shadow_clear(to + copied, size - copied);
  return to;
}

// Writes at `to + start`, and returns the end of the text.
static char *copy_text(const struct lf_frame *frame, char *to, size_t start, const char *from,
                       size_t most, size_t room) {
  const size_t size = __real_strnlen(from, most), left = room - lf_min(room, start);
  if (!start)
    touch(frame, 0, to, 0, size + 1);
  pin(frame, to, from, most);
  transfer(to + start, from, size, left);
  return transfer(to + start + size, size < most ? from + size : "", 1, left - size);
}

MODEL(void *, memcpy, (void *to, const void *from, size_t size), move(&frame, to, from, size, room))
MODEL(void *, memmove, (void *to, const void *from, size_t size),
      move(&frame, to, from, size, room))
MODEL(void *, mempcpy, (void *to, const void *from, size_t size),
      move(&frame, to, from, size, room) + size)
MODEL(void *, memset, (void *to, int byte, size_t size), fill(&frame, to, byte, size, room))
MODEL(char *, strncpy, (char *to, const char *from, size_t size),
      copy_padded(&frame, to, from, size, room))
MODEL(char *, stpcpy, (char *to, const char *from), copy_text(&frame, to, 0, from, SIZE_MAX, room))
MODEL(char *, strcpy, (char *to, const char *from),
      (copy_text(&frame, to, 0, from, SIZE_MAX, room), to))
MODEL(char *, strcat, (char *to, const char *from),
      (copy_text(&frame, to, length(to), from, SIZE_MAX, room), to))
MODEL(char *, strncat, (char *to, const char *from, size_t most),
      (copy_text(&frame, to, length(to), from, most, room), to))

char *__wrap_strndup(const char *text, size_t most) {
  char *copy = __real_strndup(text, most);
  if (copy) {
    const size_t size = length(copy);
    lf_shadow_clear(copy + size, 1);
    lf_shadow_move(copy, text, size + (size < most));
    lf_note_object(copy, size + 1, 0);
  }
  return copy;
}

char *__wrap_strdup(const char *text) { return __wrap_strndup(text, PTRDIFF_MAX); }

// Shared libraries get these two as well, so input is followed through the copies that
// std::string and the C++ streams make. A program's own definition comes first.
__attribute__((weak)) void *memcpy(void *to, const void *from, size_t size) {
  return transfer(to, from, size, SIZE_MAX);
}

__attribute__((weak)) void *memmove(void *to, const void *from, size_t size) {
  return transfer(to, from, size, SIZE_MAX);
}
