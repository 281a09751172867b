// The program's view of the file system: it reads the real files, and its changes go to a store in
// the scratch folder. This library is preloaded into the program and into all that it starts.
//
//   text.c         strings
//   settings.c     what LEOFUZZ_VIEW says
//   confinement.c  the limits of a run with searched options
//   table.c        the table of changes (changes.h)
//   places.c       follows a path through the real files and the changes
//   listing.c      lists a folder
//   changing.c     makes, copies, renames and removes
//   calls.c        what each system call does in the view
//   hooks.c        sends the C library's system calls there
//   filter.c       refuses the writes that come another way
//   start.c        sets all that up
//
// Each file uses only those above it. None uses the C library, whose functions the program or a
// sanitizer may have replaced, and none takes a lock. Failures return minus the error's number.
#ifndef LEOFUZZ_VIEW_H
#define LEOFUZZ_VIEW_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdalign.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "changes.h"

// The headers of the build may be older than these calls.
enum {
  LF_SYS_IO_URING_SETUP = 425,
  LF_SYS_OPENAT2 = 437,
  LF_SYS_FACCESSAT2 = 439,
  LF_SYS_FCHMODAT2 = 452
};

// Passes a failure on to the caller.
#define LF_TRY(step)                                                                               \
  do {                                                                                             \
    const long failure = (step);                                                                   \
    if (failure < 0)                                                                               \
      return failure;                                                                              \
  } while (0)

// With a sixth argument of the caller's, unlike LF_CALL.
static inline long lf_system_call(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

// text.c
size_t lf_length(const char *text);
char *lf_move(char *to, const char *from, size_t size); // returns the end; they may overlap
char *lf_put(char *to, const char *text);               // returns the end, where it puts the 0
bool lf_is_same(const char *left, const char *right);
const char *lf_after(const char *text, const char *prefix); // NULL if it has another start
const char *lf_below(const char *path, const char *folder); // "" or "/...", or NULL if outside

// settings.c
enum lf_confinement {
  LF_UNCONFINED,
  LF_CONFINED,
  LF_CONFINED_WITH_SYMBOLIZER, // which the sanitizer starts by a system call of its own
};
struct lf_view_settings {
  const char *variable, *preload; // as the environment has them
  bool filters;
  enum lf_confinement confinement;
  const char *scratch, *store;
  const char *executable, *name; // the second is where the program takes itself to be
  const char *writable;          // paths one after the other, and then an empty one
};
extern struct lf_view_settings lf_settings;
bool lf_settings_read(char **environment); // false if there are none
bool lf_is_written_through(const char *path);
long lf_execute(long number, long *arguments, unsigned environment); // which keeps the settings

// confinement.c
long lf_confinement_start(void);
bool lf_may_execute(const char *path);
bool lf_may_write_device(const char *path); // or a named pipe
bool lf_may_signal(pid_t process);

// table.c
enum { LF_NO_CHANGE = -1 };
extern struct lf_changes *lf_table;
long lf_table_open(void);
int lf_table_find(const char *path, size_t length);
int lf_table_find_above(const char *path, size_t *length); // of the path, or of a folder on it
int lf_table_add(const char *path);                        // as LF_UNCHANGED, unless it is there
const char *lf_table_path(uint32_t number);
char *lf_table_stored_path(uint32_t number, char *path); // returns its end
void lf_table_to_seen(char *path);                       // if it is in the store

// places.c
enum lf_layer {
  LF_REAL,    // must not be changed
  LF_PRIVATE, // in the store
  LF_THROUGH, // in the scratch folder, or the user has allowed it
  LF_GONE,
};
struct lf_place {
  char seen[PATH_MAX]; // absolute, and without links
  char actual[PATH_MAX];
  enum lf_layer layer;
  int change;  // of this very path
  mode_t mode; // 0 if there is nothing
  bool ends_in_dots;
};
long lf_path_of(int file, char *path);        // as the kernel has it; takes AT_FDCWD too
long lf_place_locate(struct lf_place *place); // fills in the rest from `seen`
long lf_place_find(struct lf_place *place, int folder, const char *path, bool follows);

// listing.c
struct lf_entry {
  uint64_t inode;
  int64_t next;
  uint16_t size;
  uint8_t type;
  char name[];
};
long lf_list(int folder, char *entries, size_t room);
// Of each entry in turn, until one returns an error. `visit` leaves the place as it found it.
long lf_for_each(struct lf_place *folder, long (*visit)(struct lf_place *, void *), void *context);

// changing.c. A place is made ready, then a call changes its `actual` path, and then it is marked.
long lf_ready_to_make(struct lf_place *place);
long lf_ready_to_change(struct lf_place *place, bool keeps_content);
long lf_mark(struct lf_place *place, enum lf_change_kind kind, long result); // unless that failed
long lf_remove(struct lf_place *place, int flags);
long lf_rename(struct lf_place *from, struct lf_place *to, unsigned flags);

// calls.c
long lf_view_call(long number, long *arguments); // six of them

// hooks.c
long lf_hooks_install(void);

// filter.c
long lf_filter_install(void);

#endif
