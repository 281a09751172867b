// Gives each run the same descriptors, and a scratch folder that holds only its input.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "state.h"

enum {
  FD_SCRATCH = LF_FD_RUNTIME,
  FD_NULL,
  FD_LOG,
  FD_INPUT_WRITER,
  FD_STDIN,
  FD_PAST_OURS,
};

enum { DEEPEST_FOLDER = 64 };
// Another process may have filled the file system, for as long as its run lasts.
enum { MOST_WAITS_FOR_ROOM = 200, WAIT_FOR_ROOM_US = 50 * 1000 };

static LF_KEPT ino_t input_inode;
static bool has_removed_something;

static bool move_to(int file, int number) {
  return file >= 0 && dup3(file, number, O_CLOEXEC) == number && close(file) == 0;
}

static bool create_input(void) {
  const struct lf_orders *orders = &lf_channel->orders;
  struct stat status;
  if (!move_to(openat(FD_SCRATCH, orders->input_name, O_WRONLY | O_CREAT, 0600), FD_INPUT_WRITER) ||
      fstat(FD_INPUT_WRITER, &status) != 0)
    return false;
  input_inode = status.st_ino;
  const char *source = orders->input_is_stdin ? orders->input_name : "/dev/null";
  return move_to(openat(FD_SCRATCH, source, O_RDONLY), FD_STDIN);
}

// Moves a folder that lies too deep to the top, where a later pass goes on with it.
static void hoist(int folder, const char *name, ino_t inode) {
  char unique[2 * sizeof inode + 1] = {0};
  for (size_t digit = 0; digit < sizeof unique - 1; digit++, inode /= 16)
    unique[digit] = (char)('a' + inode % 16);
  syscall(SYS_renameat, folder, name, FD_SCRATCH, unique);
}

// Removes all but the input, and says whether that is still there.
static bool clean(int folder, unsigned depth) {
  alignas(struct dirent64) char entries[2048];
  bool has_input = false;
  if (folder < 0)
    return false;
  lseek(folder, 0, SEEK_SET);
  for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
    for (long offset = 0; offset < size;) {
      const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
      const char *name = entry->d_name;
      offset += entry->d_reclen;
      if (name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2])))
        continue;
      if (depth == 0 && entry->d_ino == input_inode &&
          strcmp(name, lf_channel->orders.input_name) == 0) {
        has_input = true;
        continue;
      }
      has_removed_something = true;
      if (unlinkat(folder, name, 0) != 0 && errno == EISDIR) {
        fchmodat(folder, name, 0700, 0);
        if (depth == DEEPEST_FOLDER) {
          hoist(folder, name, entry->d_ino);
          continue;
        }
        const int inner = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        clean(inner, depth + 1);
        close(inner);
        unlinkat(folder, name, AT_REMOVEDIR);
      }
    }
    if (size < (long)sizeof entries / 2)
      break; // the buffer had room for more, so that was all
  }
  return has_input;
}

void lf_files_init(void) {
  if (!move_to(open(".", O_RDONLY | O_DIRECTORY), FD_SCRATCH) ||
      !move_to(open("/dev/null", O_WRONLY), FD_NULL) || !move_to(dup(STDERR_FILENO), FD_LOG) ||
      !create_input() || fcntl(LF_FD_ORDER, F_SETFD, FD_CLOEXEC) != 0 ||
      fcntl(LF_FD_REPLY, F_SETFD, FD_CLOEXEC) != 0)
    lf_raw_fail("open its files");
}

static bool write_input(const uint8_t *input, size_t length) {
  errno = ENOSPC; // which a short write does not say
  return fchmod(FD_INPUT_WRITER, 0600) == 0 &&
         syscall(SYS_pwrite64, FD_INPUT_WRITER, input, length, 0) == (long)length &&
         ftruncate(FD_INPUT_WRITER, (off_t)length) == 0;
}

static bool lay_out(const uint8_t *input, size_t length) {
  return fchmod(FD_SCRATCH, 0700) == 0 && (clean(FD_SCRATCH, 0) || create_input()) &&
         (!input || write_input(input, length));
}

void lf_files_clean(void) {
  if (fchmod(FD_SCRATCH, 0700) == 0)
    clean(FD_SCRATCH, 0);
}

bool lf_files_prepare(const uint8_t *input, size_t length) {
  for (unsigned waits = 0; !lay_out(input, length); waits++) {
    if (errno != ENOSPC || waits == MOST_WAITS_FOR_ROOM) {
      dup2(FD_LOG, STDERR_FILENO);
      return false;
    }
    usleep(WAIT_FOR_ROOM_US);
  }
  if (lf_channel->orders.input_is_stdin)
    lseek(FD_STDIN, 0, SEEK_SET);
  dup2(FD_STDIN, STDIN_FILENO);
  dup2(FD_NULL, STDOUT_FILENO);
  dup2(FD_NULL, STDERR_FILENO);
  return true;
}

bool lf_files_are_untouched(void) {
  for (int file = STDERR_FILENO + 1; file < LF_FD_CHANNEL; file++)
    if (fcntl(file, F_GETFD) != -1)
      return false;
  struct stat scratch, here;
  return clean(FD_SCRATCH, 0) && !has_removed_something && fstat(FD_SCRATCH, &scratch) == 0 &&
         stat(".", &here) == 0 && here.st_dev == scratch.st_dev && here.st_ino == scratch.st_ino;
}

// False if the program closed the runtime's descriptors.
bool lf_files_restore(void) {
  if (syscall(SYS_close_range, STDERR_FILENO + 1, LF_FD_CHANNEL, 0) == 0)
    syscall(SYS_close_range, FD_PAST_OURS, ~0U, 0);
  else // before Linux 5.9
    for (int file = STDERR_FILENO + 1; file <= LF_FD_CHANNEL; file++)
      close(file);
  return fchdir(FD_SCRATCH) == 0;
}
