// A path is followed one name at a time, since a link or `..` may lead from a real folder into a
// changed one, or back.
#include "view.h"

enum { MOST_LINKS = 40 }; // as in Linux

long lf_path_of(int file, char *path) {
  long length = 0;
  if (file == AT_FDCWD) {
    length = LF_CALL(SYS_getcwd, path, PATH_MAX) - 1;
    return length < 0 ? length + 1 : 0;
  }
  char link[32], *start = link + sizeof link;
  static const char folder[] = "/proc/self/fd/";
  *--start = '\0';
  for (unsigned rest = file; rest || !*start; rest /= 10)
    *--start = (char)('0' + rest % 10);
  start -= sizeof folder - 1;
  lf_move(start, folder, sizeof folder - 1);
  length = LF_CALL(SYS_readlink, start, path, PATH_MAX - 1);
  if (length < 0)
    return length == -ENOENT ? -EBADF : length;
  path[length] = '\0';
  return 0;
}

static long read_mode(struct lf_place *place) {
  struct stat status;
  status.st_mode = 0;
  const long result = LF_CALL(SYS_lstat, place->actual, &status);
  place->mode = status.st_mode;
  return result == -ENOENT ? 0 : result;
}

long lf_place_locate(struct lf_place *place) {
  size_t length = 0;
  const int number = lf_table_find_above(place->seen, &length);
  const char *rest = place->seen + length;
  place->change = *rest ? LF_NO_CHANGE : number;
  place->mode = 0;
  place->layer = LF_GONE;
  if (number == LF_NO_CHANGE) {
    if (lf_below(place->seen, lf_settings.store))
      return -ENOENT;
    place->layer = lf_is_written_through(place->seen) ? LF_THROUGH : LF_REAL;
    lf_put(place->actual, place->seen);
    return read_mode(place);
  }
  if (lf_table->changes[number].kind == LF_DELETED)
    return *rest ? -ENOENT : 0;
  char *end = lf_table_stored_path(number, place->actual);
  if (end - place->actual + lf_length(rest) >= PATH_MAX)
    return -ENAMETOOLONG;
  lf_put(end, rest);
  place->layer = LF_PRIVATE;
  return read_mode(place);
}

// What is left to follow lies at the end of `room`, so that a link's target can go before it.
struct walk {
  struct lf_place *place;
  char *rest;
  bool is_located;
  char room[PATH_MAX];
};

// The folders that the kernel or the settings have named are known to be no links.
static void start_at_root(struct walk *walk) {
  const char *inside = lf_below(walk->rest, lf_settings.scratch);
  lf_put(walk->place->seen, inside ? lf_settings.scratch : "/");
  walk->rest += inside ? inside - walk->rest : 0;
  walk->is_located = false;
}

static long start(struct walk *walk, int folder, const char *path) {
  struct lf_place *place = walk->place;
  if (lf_length(path) >= PATH_MAX)
    return -ENAMETOOLONG;
  lf_put(place->seen, path);
  lf_table_to_seen(place->seen); // the kernel gives an interpreter the actual path of its script
  walk->rest = walk->room + PATH_MAX - 1 - lf_length(place->seen);
  lf_put(walk->rest, place->seen);
  walk->is_located = false;
  if (*path == '/') {
    start_at_root(walk);
    return 0;
  }
  const long result = lf_path_of(folder, place->seen);
  if (result == 0)
    lf_table_to_seen(place->seen);
  return result < 0 ? result : place->seen[0] == '/' ? 0 : -ENOTDIR;
}

static void go_up(struct walk *walk) {
  char *seen = walk->place->seen, *end = seen + lf_length(seen);
  while (*end != '/')
    end--;
  end[end == seen] = '\0';
  walk->is_located = false;
}

static long go_down(struct walk *walk, const char *name, size_t length) {
  char *seen = walk->place->seen;
  const size_t used = seen[1] ? lf_length(seen) : 0;
  if (length > NAME_MAX || used + length + 1 >= PATH_MAX)
    return -ENAMETOOLONG;
  seen[used] = '/';
  *lf_move(seen + used + 1, name, length) = '\0';
  walk->is_located = true;
  return lf_place_locate(walk->place);
}

static bool is_nameless(const char *target, size_t length) {
  static const char mark[] = " (deleted)";
  for (size_t at = 0; *target != '/' && at < length; at++)
    if (target[at] == ':') // as in pipe:[7]
      return true;
  return length >= sizeof mark && lf_is_same(target + length - (sizeof mark - 1), mark);
}

// 1 if only the kernel can follow it.
static long follow(struct walk *walk) {
  struct lf_place *place = walk->place;
  char *target = walk->room;
  const long room = walk->rest - target;
  const long length = room > 0 ? LF_CALL(SYS_readlink, place->actual, target, room) : room;
  if (length < 0 || length == room)
    return length < 0 ? length : -ENAMETOOLONG;
  target[length] = '\0';
  if (lf_below(place->seen, "/proc") && is_nameless(target, length)) {
    place->layer = LF_THROUGH;
    place->mode = S_IFREG;
    return *walk->rest ? -ENOTDIR : 1;
  }
  lf_put(place->actual, target);
  lf_table_to_seen(place->actual);
  const size_t seen_length = lf_length(place->actual);
  if (seen_length > (size_t)room)
    return -ENAMETOOLONG;
  walk->rest -= seen_length;
  lf_move(walk->rest, place->actual, seen_length);
  if (*walk->rest == '/')
    start_at_root(walk);
  else
    go_up(walk);
  return 0;
}

static const char *past_slashes(const char *path) {
  while (*path == '/')
    path++;
  return path;
}

// Its last name need not exist.
long lf_place_find(struct lf_place *place, int folder, const char *path, bool follows) {
  struct walk walk;
  walk.place = place;
  place->ends_in_dots = false;
  long result = start(&walk, folder, path);
  for (unsigned links = 0; result == 0 && *past_slashes(walk.rest);) {
    const char *name = past_slashes(walk.rest);
    size_t length = 0;
    while (name[length] && name[length] != '/')
      length++;
    walk.rest += name + length - walk.rest;
    place->ends_in_dots = name[0] == '.' && length == 1U + (name[1] == '.');
    if (place->ends_in_dots) {
      if (length == 2)
        go_up(&walk);
      continue;
    }
    LF_TRY(go_down(&walk, name, length));
    if (S_ISLNK(place->mode) && (follows || *walk.rest)) {
      result = ++links > MOST_LINKS ? -ELOOP : follow(&walk);
    } else if (!place->mode && *past_slashes(walk.rest)) {
      result = -ENOENT;
    } else if (place->mode && !S_ISDIR(place->mode) && *walk.rest) {
      result = -ENOTDIR;
    }
  }
  return result < 0 ? result : walk.is_located ? 0 : lf_place_locate(place);
}
