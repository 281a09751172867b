// Whatever is real is copied to the store before it is changed.
#include <stdio.h>

#include "view.h"

enum { COPIED_BYTES = 1 << 30 };

// The kernel's own files mean nothing as copies.
static bool is_of_kernel(const struct lf_place *place) {
  return lf_below(place->seen, "/proc") || lf_below(place->seen, "/sys");
}

// Whether it is in the table, or would have to be.
static bool needs_change(const struct lf_place *place) {
  return place->layer == LF_REAL || place->change != LF_NO_CHANGE;
}

static void note_write(const struct lf_place *place) {
  if (place->layer == LF_THROUGH)
    lf_table->untouched_input = 0;
}

static long take_change(struct lf_place *place) {
  const int number = is_of_kernel(place) ? -EACCES : lf_table_add(place->seen);
  place->change = number < 0 ? LF_NO_CHANGE : number;
  return number < 0 ? number : 0;
}

long lf_mark(struct lf_place *place, enum lf_change_kind kind, long result) {
  if (result >= 0 && place->change != LF_NO_CHANGE)
    lf_table->changes[place->change].kind = kind;
  return result;
}

long lf_ready_to_make(struct lf_place *place) {
  note_write(place);
  if (!needs_change(place))
    return 0;
  const long result = take_change(place);
  if (result == 0) {
    lf_table_stored_path(place->change, place->actual);
    place->layer = LF_PRIVATE;
  }
  return result;
}

static long copy_file(const char *from, const char *to, mode_t mode, bool keeps_content) {
  const long copy = LF_CALL(SYS_open, to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
  long result = copy;
  if (copy >= 0 && keeps_content) {
    const long source = result = LF_CALL(SYS_open, from, O_RDONLY | O_CLOEXEC);
    for (long sent = source >= 0; sent > 0;)
      result = sent = LF_CALL(SYS_sendfile, copy, source, NULL, COPIED_BYTES);
    LF_CALL(SYS_close, source);
  }
  LF_CALL(SYS_close, copy);
  return result < 0 ? result : 0;
}

__attribute__((noinline)) static long copy_link(const char *from, const char *to) {
  char target[PATH_MAX];
  const long length = LF_CALL(SYS_readlink, from, target, sizeof target - 1);
  if (length < 0)
    return length;
  target[length] = '\0';
  return LF_CALL(SYS_symlink, target, to);
}

static long copy(struct lf_place *from, char *to, bool keeps_content);

static long copy_entry(struct lf_place *entry, void *folder) {
  const char *name = entry->seen + lf_length(entry->seen);
  while (*name != '/')
    name--;
  char *end = (char *)folder + lf_length(folder);
  if (end - (char *)folder + lf_length(name) >= PATH_MAX)
    return -ENAMETOOLONG;
  lf_put(end, name);
  const long result = copy(entry, folder, true);
  *end = '\0';
  return result;
}

// With all that the program sees in it.
static long copy_folder(struct lf_place *from, char *to) {
  const long result = LF_CALL(SYS_mkdir, to, 0700);
  return result == 0 || result == -EEXIST ? lf_for_each(from, copy_entry, to) : result;
}

static long copy(struct lf_place *from, char *to, bool keeps_content) {
  struct stat status = {0};
  long result = LF_CALL(SYS_lstat, from->actual, &status);
  if (result < 0)
    return result;
  if (S_ISLNK(status.st_mode))
    return copy_link(from->actual, to);
  if (S_ISREG(status.st_mode))
    result = copy_file(from->actual, to, status.st_mode, keeps_content);
  else if (!S_ISDIR(status.st_mode))
    result = LF_CALL(SYS_mknod, to, status.st_mode, status.st_rdev);
  else
    result = copy_folder(from, to);
  LF_CALL(SYS_chmod, to, status.st_mode);
  if (keeps_content)
    LF_CALL(SYS_utimensat, AT_FDCWD, to, ((struct timespec[]){status.st_atim, status.st_mtim}));
  return result;
}

long lf_ready_to_change(struct lf_place *place, bool keeps_content) {
  note_write(place);
  if (!place->mode)
    return -ENOENT;
  if (place->layer != LF_REAL)
    return 0;
  long result = take_change(place);
  if (result < 0)
    return result;
  char stored[PATH_MAX];
  const int number = place->change;
  lf_table_stored_path(number, stored);
  result = copy(place, stored, keeps_content);
  place->change = number;
  return lf_mark(place, LF_STORED, result) < 0 ? result : lf_place_locate(place);
}

static long refuse_entry(struct lf_place *entry, void *unused) {
  (void)entry, (void)unused;
  return -ENOTEMPTY;
}

// As the kernel would, before it removed or replaced what is real.
static long check_removal(struct lf_place *place, bool as_folder) {
  if (as_folder != S_ISDIR(place->mode))
    return as_folder ? -ENOTDIR : -EISDIR;
  return as_folder ? lf_for_each(place, refuse_entry, NULL) : 0;
}

static bool is_in_use(const struct lf_place *place) {
  return S_ISDIR(place->mode) && (place->ends_in_dots || lf_below(lf_settings.store, place->seen));
}

long lf_remove(struct lf_place *place, int flags) {
  note_write(place);
  if (!place->mode)
    return -ENOENT;
  if (is_in_use(place))
    return flags & AT_REMOVEDIR ? -EBUSY : -EISDIR;
  if (place->layer != LF_REAL)
    return lf_mark(place, LF_DELETED, LF_CALL(SYS_unlinkat, AT_FDCWD, place->actual, flags));
  const long result = check_removal(place, flags & AT_REMOVEDIR);
  return result < 0 ? result : lf_mark(place, LF_DELETED, take_change(place));
}

static long remove_tree(struct lf_place *place, void *unused) {
  const long result = S_ISDIR(place->mode) ? lf_for_each(place, remove_tree, unused) : 0;
  return result < 0 ? result : lf_remove(place, S_ISDIR(place->mode) ? AT_REMOVEDIR : 0);
}

static long check_rename(struct lf_place *from, struct lf_place *to, unsigned flags) {
  if (!from->mode || (!to->mode && flags & RENAME_EXCHANGE))
    return -ENOENT;
  if (to->mode && flags & RENAME_NOREPLACE)
    return -EEXIST;
  if (is_in_use(from) || is_in_use(to))
    return -EBUSY;
  if (lf_below(to->seen, from->seen))
    return lf_is_same(to->seen, from->seen) ? 1 : -EINVAL;
  const bool replaces_real = to->mode && to->layer == LF_REAL && !(flags & RENAME_EXCHANGE);
  return replaces_real ? check_removal(to, S_ISDIR(from->mode)) : 0;
}

long lf_rename(struct lf_place *from, struct lf_place *to, unsigned flags) {
  const bool exchanges = flags & RENAME_EXCHANGE;
  long result = check_rename(from, to, flags);
  if (result != 0)
    return result < 0 ? result : 0;
  LF_TRY(lf_ready_to_change(from, true));
  LF_TRY(exchanges ? lf_ready_to_change(to, true) : lf_ready_to_make(to));
  result = LF_CALL(SYS_renameat2, AT_FDCWD, from->actual, AT_FDCWD, to->actual, flags);
  if (exchanges)
    return result;
  // The store may be on another file system than a folder that is really written.
  if (result == -EXDEV) {
    LF_TRY(copy(from, to->actual, true));
    result = remove_tree(from, NULL);
  }
  return lf_mark(to, LF_STORED, lf_mark(from, LF_DELETED, result));
}
