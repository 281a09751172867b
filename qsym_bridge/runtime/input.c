// Labels what the program reads from its input.
//
// A descriptor is the input if it has the input's inode, and the offset comes from the kernel or
// from stdio at each read. So any way of opening, duplicating or seeking works.
#include "tracer.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_LINE_PINS = 256 }; // a guess

ssize_t __read(int file, void *to, size_t size);
size_t _IO_fread(void *to, size_t size, size_t count, FILE *stream);
off_t __real_lseek(int file, off_t offset, int whence);

// Spares a system call for each character.
static _Thread_local struct {
  FILE *stream;
  bool is_input;
} latest;

static bool is_input(int file) {
  const int error = errno;
  struct stat about;
  const bool is_it = file >= 0 && lf_trace.input && fstat(file, &about) == 0 &&
                     about.st_ino == lf_trace.given.input_inode &&
                     about.st_dev == lf_trace.given.input_device;
  errno = error;
  return is_it;
}

static int64_t file_offset(int file) {
  return is_input(file) ? __real_lseek(file, 0, SEEK_CUR) : LF_ELSEWHERE;
}

static int64_t stream_offset(FILE *stream) {
  const int error = errno;
  if (latest.stream != stream)
    latest.stream = stream, latest.is_input = is_input(fileno(stream));
  const int64_t offset = latest.is_input ? ftello(stream) : LF_ELSEWHERE;
  errno = error;
  return offset;
}

int64_t lf_stdin_offset(void) { return stream_offset(stdin); }

void lf_note_read(const void *address, size_t size, int64_t offset) {
  const uint64_t end = lf_trace.given.input_size;
  const size_t inside = offset < 0 ? 0 : lf_min(size, end - lf_min(end, offset));
  lf_shadow_input(address, inside, offset);
  lf_shadow_clear((const char *)address + inside, size - inside);
}

lf_term lf_character(int character, int64_t offset) {
  if ((uint64_t)offset >= lf_trace.given.input_size || lf_trace.input[offset] != character)
    return 0;
  return lf_resize(LF_OP_ZEXT, lf_input(offset), 32);
}

// Before a read into the buffer that is the given argument.
static void aim(const struct lf_frame *frame, unsigned argument, void *to, lf_label size_label,
                size_t size) {
  lf_check_access(frame->site, to, frame->labels[argument], size, size_label);
  lf_pin(frame->site, frame->labels[argument], (uintptr_t)to);
  lf_pin(frame->site, size_label, size);
}

// A whole read returns the size that was asked for, and the program will compare the two.
static ssize_t finish(const struct lf_frame *frame, void *to, size_t size, ssize_t count,
                      int64_t offset) {
  lf_note_read(to, count > 0 ? count : 0, offset);
  lf_leave(frame, (size_t)count == size ? frame->labels[2] : 0);
  return count;
}

// Declares the real function, and begins its model.
#define MODEL(result, name, parameters)                                                            \
  result __real_##name parameters;                                                                 \
  result __wrap_##name parameters

#define READ(name, real, at, parameters, arguments)                                                \
  MODEL(ssize_t, name, (int file, void *to, size_t size LF_UNPACK parameters)) {                   \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    aim(&frame, 1, to, frame.labels[2], size);                                                     \
    const int64_t start = at;                                                                      \
    return finish(&frame, to, size, real(file, to, size LF_UNPACK arguments), start);              \
  }

static int64_t given_offset(const struct lf_frame *frame, unsigned argument, int file,
                            off_t offset) {
  lf_pin(frame->site, frame->labels[argument], offset);
  return is_input(file) ? offset : LF_ELSEWHERE;
}

READ(read, __read, file_offset(file), (), ())
READ(__read_chk, __real___read_chk, file_offset(file), (, size_t room), (, room))
READ(pread, __real_pread, given_offset(&frame, 3, file, offset), (, off_t offset), (, offset))
READ(pread64, __real_pread64, given_offset(&frame, 3, file, offset), (, off_t offset), (, offset))
READ(__pread_chk, __real___pread_chk, given_offset(&frame, 3, file, offset),
     (, off_t offset, size_t room), (, offset, room))
READ(__pread64_chk, __real___pread64_chk, given_offset(&frame, 3, file, offset),
     (, off_t offset, size_t room), (, offset, room))

// For shared libraries: this fills the buffers of libstdc++'s streams.
__attribute__((weak)) ssize_t read(int file, void *to, size_t size) {
  const int64_t offset = file_offset(file);
  const ssize_t count = __read(file, to, size);
  lf_note_read(to, count > 0 ? count : 0, offset);
  return count;
}

MODEL(ssize_t, readv, (int file, const struct iovec *parts, int count)) {
  int64_t offset = file_offset(file);
  const ssize_t total = __real_readv(file, parts, count);
  for (ssize_t left = total; left > 0; left -= (ssize_t)parts++->iov_len) {
    lf_note_read(parts->iov_base, lf_min(left, parts->iov_len), offset);
    offset += offset < 0 ? 0 : (int64_t)parts->iov_len;
  }
  return total;
}

#define MMAP(name)                                                                                 \
  MODEL(void *, name, (void *hint, size_t size, int access, int flags, int file, off_t offset)) {  \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    const int64_t start = given_offset(&frame, 5, flags & MAP_ANONYMOUS ? -1 : file, offset);      \
    void *address = __real_##name(hint, size, access, flags, file, offset);                        \
    if (address != MAP_FAILED) {                                                                   \
      lf_note_read(address, size, start);                                                          \
      lf_note_object(address, size, 0);                                                            \
    }                                                                                              \
    return address;                                                                                \
  }

MMAP(mmap)
MMAP(mmap64)

// `first` is the position of the element's size among the arguments; their count follows it.
static int64_t aim_elements(const struct lf_frame *frame, unsigned first, void *to, size_t size,
                            size_t count, FILE *stream) {
  const lf_label *labels = frame->labels + first;
  aim(frame, 0, to, lf_product(labels[0], size, labels[1], count), size * count);
  return stream_offset(stream);
}

#define FREAD(name, real, first, parameters, arguments)                                            \
  MODEL(size_t, name, (void *to LF_UNPACK parameters, size_t size, size_t count, FILE *stream)) {  \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    const int64_t start = aim_elements(&frame, first, to, size, count, stream);                    \
    const size_t got = real(to LF_UNPACK arguments, size, count, stream);                          \
    const bool has_part = got < count && start >= 0; /* of an element */                           \
    lf_note_read(to, has_part ? bytes_since(stream, start) : got *size, start);                    \
    lf_leave(&frame, got == count ? frame.labels[(first) + 1] : 0);                                \
    return got;                                                                                    \
  }

static size_t bytes_since(FILE *stream, int64_t start) {
  const int64_t end = stream_offset(stream);
  return end > start ? end - start : 0;
}

FREAD(fread, _IO_fread, 1, (), ())
FREAD(fread_unlocked, __real_fread_unlocked, 1, (), ())
FREAD(__fread_chk, __real___fread_chk, 2, (, size_t room), (, room))
FREAD(__fread_unlocked_chk, __real___fread_unlocked_chk, 2, (, size_t room), (, room))

// For shared libraries: this fills the buffers of libc++'s streams.
__attribute__((weak)) size_t fread(void *to, size_t size, size_t count, FILE *stream) {
  const int error = errno;
  // Not by `latest`, since a library's `fclose` is not seen.
  const int64_t offset = is_input(fileno(stream)) ? ftello(stream) : LF_ELSEWHERE;
  errno = error;
  const size_t got = _IO_fread(to, size, count, stream);
  lf_note_read(to, got * size, offset);
  return got;
}

#define GETC(name, stream, parameters, arguments)                                                  \
  MODEL(int, name, parameters) {                                                                   \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    const int64_t offset = stream_offset(stream);                                                  \
    const int character = __real_##name arguments;                                                 \
    lf_leave(&frame, lf_character(character, offset));                                             \
    return character;                                                                              \
  }

GETC(getc, stream, (FILE * stream), (stream))
GETC(fgetc, stream, (FILE * stream), (stream))
GETC(_IO_getc, stream, (FILE * stream), (stream))
GETC(getc_unlocked, stream, (FILE * stream), (stream))
GETC(fgetc_unlocked, stream, (FILE * stream), (stream))
GETC(getchar, stdin, (void), ())
GETC(getchar_unlocked, stdin, (void), ())

// What comes after a line is read at the same offset only if the line ends where it did.
static void note_line(uint64_t site, const char *line, size_t size, int64_t offset, int end) {
  lf_note_read(line, size, offset);
  lf_shadow_clear(line + size, 1);
  for (size_t each = 0; offset >= 0 && each < lf_min(size, MOST_LINE_PINS) && !lf_is_hot(site);
       ++each) {
    const enum lf_op op = line[each] == (char)end ? LF_OP_EQ : LF_OP_NE;
    lf_assume(LF_OP_PIN, site, lf_with(op, lf_shadow_load(line + each, 1), end));
  }
}

#define FGETS(name, parameters, arguments)                                                         \
  MODEL(char *, name, (char *to LF_UNPACK parameters, int size, FILE *stream)) {                   \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    const int64_t start = stream_offset(stream);                                                   \
    char *line = __real_##name(to LF_UNPACK arguments, size, stream);                              \
    if (line)                                                                                      \
      note_line(frame.site, to, start < 0 ? __real_strnlen(to, size) : bytes_since(stream, start), \
                start, '\n');                                                                      \
    return line;                                                                                   \
  }

FGETS(fgets, (), ())
FGETS(fgets_unlocked, (), ())
FGETS(__fgets_chk, (, size_t room), (, room))
FGETS(__fgets_unlocked_chk, (, size_t room), (, room))

MODEL(ssize_t, getdelim, (char **line, size_t *room, int end, FILE *stream)) {
  const int64_t start = stream_offset(stream);
  const ssize_t size = __real_getdelim(line, room, end, stream);
  if (size > 0) {
    note_line(lf_calls.site, *line, size, start, end);
    lf_note_object(*line, *room, 0);
  }
  return size;
}

ssize_t __wrap___getdelim(char **line, size_t *room, int end, FILE *stream) {
  return __wrap_getdelim(line, room, end, stream);
}

ssize_t __wrap_getline(char **line, size_t *room, FILE *stream) {
  return __wrap_getdelim(line, room, '\n', stream);
}

#define SEEK(result, name, handle_type)                                                            \
  MODEL(result, name, (handle_type handle, off_t offset, int whence)) {                            \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    lf_pin(frame.site, frame.labels[1], offset);                                                   \
    const result place = __real_##name(handle, offset, whence);                                    \
    lf_leave(&frame, sizeof place == sizeof offset && place == offset ? frame.labels[1] : 0);      \
    return place;                                                                                  \
  }

SEEK(off_t, lseek, int)
SEEK(off_t, lseek64, int)
SEEK(int, fseek, FILE *)
SEEK(int, fseeko, FILE *)
SEEK(int, fseeko64, FILE *)

// After these, a stream at the same address may be another file.
#define FORGET(result, name, parameters, arguments)                                                \
  MODEL(result, name, parameters) {                                                                \
    latest.stream = NULL;                                                                          \
    return __real_##name arguments;                                                                \
  }

FORGET(int, fclose, (FILE * stream), (stream))
FORGET(int, dup2, (int from, int to), (from, to))
FORGET(FILE *, freopen, (const char *path, const char *mode, FILE *stream), (path, mode, stream))
FORGET(FILE *, freopen64, (const char *path, const char *mode, FILE *stream), (path, mode, stream))
