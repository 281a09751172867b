// Gives each run the same descriptors, a scratch folder that holds only its input, and a view of
// the file system with no changes. The calls that it makes for each run go past the view.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "changes.h"
#include "state.h"

enum { FD_SCRATCH = LF_FD_SCRATCH };
enum {
  FD_WORKING = LF_FD_RUNTIME,
  FD_STORE,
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
static LF_KEPT struct lf_changes *table;
static bool has_removed_something;
static bool is_paused_in_write; // perhaps; the view has said so only once, before the snapshot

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
  table->untouched_input = 0;
  const char *source = orders->input_is_stdin ? orders->input_name : "/dev/null";
  return move_to(openat(FD_SCRATCH, source, O_RDONLY), FD_STDIN);
}

// Moves a folder that lies too deep to the top, where a later pass goes on with it.
static void hoist(int folder, const char *name, ino_t inode) {
  char unique[2 * sizeof inode + 1] = {0};
  for (size_t digit = 0; digit < sizeof unique - 1; digit++, inode /= 16)
    unique[digit] = (char)('a' + inode % 16);
  LF_CALL(SYS_renameat, folder, name, FD_SCRATCH, unique);
  table->untouched_input = 0;
}

static bool clean(int folder, unsigned depth);

static void remove_entry(int folder, const char *name, unsigned depth) {
  if (LF_CALL(SYS_unlinkat, folder, name, 0) != -EISDIR)
    return;
  LF_CALL(SYS_fchmodat, folder, name, 0700);
  const int inner = (int)LF_CALL(SYS_openat, folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat status;
  if (depth == DEEPEST_FOLDER && fstat(inner, &status) == 0)
    hoist(folder, name, status.st_ino);
  else
    clean(inner, depth + 1);
  close(inner);
  LF_CALL(SYS_unlinkat, folder, name, AT_REMOVEDIR);
}

// Removes all but the input and the store, and says whether the input is still there.
static bool clean(int folder, unsigned depth) {
  alignas(struct dirent64) char entries[2048];
  bool has_input = false;
  if (folder < 0)
    return false;
  lseek(folder, 0, SEEK_SET);
  for (long size; (size = LF_CALL(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
    for (long offset = 0; offset < size;) {
      const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
      const char *name = entry->d_name;
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the kernel wrote it
      offset += entry->d_reclen;
      if (name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2])))
        continue;
      if (depth == 0 && strcmp(name, LF_STORE) == 0)
        continue;
      if (depth == 0 && entry->d_ino == input_inode &&
          strcmp(name, lf_channel->orders.input_name) == 0) {
        has_input = true;
        continue;
      }
      has_removed_something = true;
      remove_entry(folder, name, depth);
    }
    if (size < (long)sizeof entries / 2)
      break; // the buffer had room for more, so that was all
  }
  return has_input;
}

static void undo_changes(void) {
  for (uint32_t number = 0; number < lf_change_count(table); number++) {
    char name[LF_STORED_NAME_BYTES];
    lf_stored_name(name, number);
    remove_entry(FD_STORE, name, 1);
    table->changes[number] = (struct lf_change){0};
  }
  table->count = table->used_bytes = 0;
  has_removed_something = true;
}

// Says whether the input is still there.
static bool clean_scratch(void) {
  if (table->count)
    undo_changes();
  if (table->refused[0])
    lf_raw_copy(lf_channel->replies.refused_path, table->refused,
                lf_min(LF_NAME_BYTES, LF_NOTED_PATH_BYTES));
  if (table->untouched_input == input_inode)
    return true;
  LF_CALL(SYS_fchmod, FD_SCRATCH, 0700);
  LF_CALL(SYS_fchmod, FD_INPUT_WRITER, 0600);
  table->untouched_input = input_inode;
  const bool has_input = clean(FD_SCRATCH, 0);
  if (!has_input)
    table->untouched_input = 0;
  return has_input;
}

static bool map_table(void) {
  if (!move_to((int)LF_CALL(SYS_openat, FD_SCRATCH, LF_STORE, O_PATH), FD_STORE))
    return false;
  const long file = LF_CALL(SYS_openat, FD_STORE, LF_TABLE, O_RDWR);
  table = (struct lf_changes *)syscall(SYS_mmap, NULL, sizeof *table, PROT_READ | PROT_WRITE,
                                       MAP_SHARED, file, 0L);
  return table != MAP_FAILED && close((int)file) == 0;
}

void lf_files_init(void) {
  if (!map_table())
    lf_raw_fail("find its view of the files, which LD_PRELOAD should have loaded");
  if (!move_to(open(".", O_PATH), FD_WORKING) || !move_to(open("/dev/null", O_WRONLY), FD_NULL) ||
      !move_to(dup(STDERR_FILENO), FD_LOG) || !create_input() ||
      fcntl(LF_FD_ORDER, F_SETFD, FD_CLOEXEC) != 0 ||
      fcntl(LF_FD_REPLY, F_SETFD, FD_CLOEXEC) != 0 || fcntl(FD_SCRATCH, F_SETFD, FD_CLOEXEC) != 0)
    lf_raw_fail("open its files");
  if (table->count) // by a server before this one
    undo_changes();
  has_removed_something = false;
}

static bool write_input(const uint8_t *input, size_t length) {
  errno = ENOSPC; // which a short write does not say
  return syscall(SYS_pwrite64, FD_INPUT_WRITER, input, length, 0) == (long)length &&
         ftruncate(FD_INPUT_WRITER, (off_t)length) == 0;
}

static bool lay_out(const uint8_t *input, size_t length) {
  return (clean_scratch() || create_input()) && (!input || write_input(input, length));
}

void lf_files_clean(void) {
  table->untouched_input = 0; // a system call in assembly would not have said so
  clean_scratch();
}

bool lf_files_prepare(const uint8_t *input, size_t length) {
  for (unsigned waits = 0; !lay_out(input, length); waits++) {
    if (errno != ENOSPC || waits == MOST_WAITS_FOR_ROOM) {
      dup2(FD_LOG, STDERR_FILENO);
      return false;
    }
    usleep(WAIT_FOR_ROOM_US);
  }
  has_removed_something = false;
  if (is_paused_in_write)
    table->untouched_input = 0;
  if (lf_channel->orders.input_is_stdin)
    lseek(FD_STDIN, 0, SEEK_SET);
  dup2(FD_STDIN, STDIN_FILENO);
  dup2(FD_NULL, STDOUT_FILENO);
  dup2(FD_NULL, STDERR_FILENO);
  return true;
}

bool lf_files_have_changes(void) { return table->count > 0; }

void lf_files_note_pause(void) { is_paused_in_write = table->untouched_input != input_inode; }

bool lf_files_are_untouched(void) {
  for (int file = STDERR_FILENO + 1; file < LF_FD_CHANNEL; file++)
    if (fcntl(file, F_GETFD) != -1)
      return false;
  struct stat working, here;
  return clean_scratch() && !has_removed_something && fstat(FD_WORKING, &working) == 0 &&
         stat(".", &here) == 0 && here.st_dev == working.st_dev && here.st_ino == working.st_ino;
}

// False if the program closed the runtime's descriptors.
bool lf_files_restore(void) {
  if (syscall(SYS_close_range, STDERR_FILENO + 1, LF_FD_CHANNEL, 0) == 0)
    syscall(SYS_close_range, FD_PAST_OURS, ~0U, 0);
  else // before Linux 5.9
    for (int file = STDERR_FILENO + 1; file <= LF_FD_CHANNEL; file++)
      close(file);
  return fchdir(FD_WORKING) == 0;
}
