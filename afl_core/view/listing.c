// A real folder's entries come first, without those that have changed, and then the stored ones.
#include <dirent.h>

#include "view.h"

enum { MOST_LISTINGS = 256 };

// By descriptor. A file that changes while its folder is listed must still come only once, so only
// the changes from before the listing began are added to it.
static struct listing {
  uint16_t next, end;
} listings[MOST_LISTINGS];

// Returns where the name of an entry goes.
static char *end_with_slash(char *path) {
  return path[1] ? lf_put(path + lf_length(path), "/") : path + 1;
}

static bool is_left_out(char *path, char *end, const char *name, const struct listing *listing) {
  if (end - path + lf_length(name) >= PATH_MAX)
    return false;
  const int number = lf_table_find(path, lf_put(end, name) - path);
  if (number == LF_NO_CHANGE)
    return lf_is_same(path, lf_settings.store);
  const enum lf_change_kind kind = lf_table->changes[number].kind;
  return kind == LF_DELETED || (kind == LF_STORED && number < listing->end);
}

static long list_real(int folder, char *path, char *entries, size_t room) {
  char *end = end_with_slash(path);
  long size = 0, kept = 0;
  while (!kept && (size = LF_CALL(SYS_getdents64, folder, entries, room)) > 0)
    for (long at = 0; at < size;) {
      const struct lf_entry *entry = (const struct lf_entry *)(entries + at);
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the kernel wrote it
      at += entry->size;
      if (!is_left_out(path, end, entry->name, &listings[folder % MOST_LISTINGS]))
        kept = lf_move(entries + kept, (const char *)entry, entry->size) - entries;
    }
  *end = '\0';
  return size < 0 ? size : kept;
}

// NULL unless the change has put something right into the folder, whose path ends with a slash.
static const char *stored_name(uint32_t number, const char *folder) {
  const char *name = lf_after(lf_table_path(number), folder);
  for (const char *at = name; at && *at; at++)
    if (*at == '/')
      return NULL;
  return lf_table->changes[number].kind == LF_STORED ? name : NULL;
}

static long list_stored(struct listing *listing, const char *folder, char *entries, size_t room) {
  size_t used = 0;
  for (; listing->next < listing->end; listing->next++) {
    const char *name = stored_name(listing->next, folder);
    if (!name)
      continue;
    char stored[PATH_MAX];
    struct stat status;
    status.st_ino = status.st_mode = 0;
    lf_table_stored_path(listing->next, stored);
    if (LF_CALL(SYS_lstat, stored, &status) < 0)
      continue;
    const size_t size = lf_round_up(offsetof(struct lf_entry, name) + lf_length(name) + 1, 8);
    if (used + size > room)
      return used ? (long)used : -EINVAL;
    struct lf_entry *entry = (struct lf_entry *)(entries + used);
    entry->inode = status.st_ino, entry->next = INT64_MAX;
    entry->size = size, entry->type = IFTODT(status.st_mode);
    lf_put(entry->name, name);
    used += size;
  }
  return (long)used;
}

long lf_list(int folder, char *entries, size_t room) {
  char path[PATH_MAX + 1];
  if (folder < 0 || lf_path_of(folder, path) < 0 || lf_below(path, lf_settings.store))
    return LF_CALL(SYS_getdents64, folder, entries, room);
  struct listing *listing = &listings[folder % MOST_LISTINGS];
  if (LF_CALL(SYS_lseek, folder, 0, SEEK_CUR) == 0)
    *listing = (struct listing){.end = lf_change_count(lf_table)};
  const long size = list_real(folder, path, entries, room);
  return size ? size : list_stored(listing, path, entries, room);
}

static long visit_entry(struct lf_place *place, const char *name,
                        long (*visit)(struct lf_place *, void *), void *context) {
  const size_t length = lf_length(place->seen);
  if (lf_is_same(name, ".") || lf_is_same(name, ".."))
    return 0;
  if (length + lf_length(name) + 1 >= PATH_MAX)
    return -ENAMETOOLONG;
  lf_put(end_with_slash(place->seen), name);
  long result = lf_place_locate(place);
  result = result < 0 ? result : visit(place, context);
  place->seen[length] = '\0';
  return result;
}

long lf_for_each(struct lf_place *folder, long (*visit)(struct lf_place *, void *), void *context) {
  alignas(struct lf_entry) char entries[512];
  const long file = LF_CALL(SYS_open, folder->actual, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  long result = file < 0 ? file : 0, size = 0;
  while (result == 0 && (size = lf_list((int)file, entries, sizeof entries)) > 0)
    for (long at = 0; result == 0 && at < size;) {
      const struct lf_entry *entry = (const struct lf_entry *)(entries + at);
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the kernel wrote it
      at += entry->size;
      result = visit_entry(folder, entry->name, visit, context);
    }
  LF_CALL(SYS_close, file);
  lf_place_locate(folder);
  return size < 0 ? size : result;
}
