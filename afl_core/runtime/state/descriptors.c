// Files that the set-up has left open. Each run opens them again, so that it has its own offsets.
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "changes.h"
#include "state.h"

enum { MOST_FILES = 16 };

static LF_KEPT struct open_file {
  int number, flags;
  off_t offset;
  const char *path; // in the sealed heap
} files[MOST_FILES];
static LF_KEPT size_t file_count;

static bool can_reopen(const struct stat *status, int flags) {
  const bool keeps_content = (flags & O_ACCMODE) == O_RDONLY || flags & O_APPEND;
  return S_ISCHR(status->st_mode) || S_ISDIR(status->st_mode) ||
         (S_ISREG(status->st_mode) && status->st_nlink > 0 && keeps_content);
}

static bool seal(int number, int flags) {
  char link[32], path[PATH_MAX] = "";
  struct stat status;
  (void)snprintf(link, sizeof link, "/proc/self/fd/%d", number);
  const long length = LF_CALL(SYS_readlink, link, path, sizeof path);
  if (length <= 0 || path[0] != '/' || fstat(number, &status) != 0 || !can_reopen(&status, flags) ||
      file_count == MOST_FILES)
    return false;
  files[file_count++] = (struct open_file){
      number, flags | (fcntl(number, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0),
      lseek(number, 0, SEEK_CUR),
      lf_raw_copy(lf_heap_allocate(length + 1, 0, LF_FROM_MALLOC, true), path, length)};
  return close(number) == 0;
}

bool lf_descriptors_seal(void) {
  for (int number = STDERR_FILENO + 1; number < LF_FD_CHANNEL; number++) {
    const int flags = fcntl(number, F_GETFL);
    if (flags != -1 && !seal(number, flags))
      return false;
  }
  return true;
}

// If one is gone, the program finds it closed.
void lf_descriptors_reopen(void) {
  for (const struct open_file *file = files; file < files + file_count; file++) {
    const int opened = (int)LF_CALL(SYS_open, file->path, file->flags);
    if (file->offset > 0)
      lseek(opened, file->offset, SEEK_SET);
    if (opened != file->number && dup3(opened, file->number, file->flags & O_CLOEXEC) >= 0)
      close(opened);
  }
}
