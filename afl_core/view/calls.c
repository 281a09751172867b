// A call on a path is made with the path's actual place. Until a run has changed something, calls
// that only look go straight to the kernel.
#include <sys/socket.h>
#include <sys/un.h>

#include "view.h"

enum { NOWHERE = 6 }; // past the arguments

struct call;
struct rule {
  long (*make)(struct call *call);
  uint8_t path;  // which argument it is. A second path is the argument after it, or after that
  bool is_at;    // the argument before each path is a folder
  uint8_t flags; // which argument has the AT_ flags
  bool follows;  // a link at the path's end
};

struct call {
  long number, *arguments;
  const struct rule *rule;
  int flags;
};

static long pass_on(const struct call *call) {
  const long *arguments = call->arguments;
  return LF_CALL(call->number, arguments[0], arguments[1], arguments[2], arguments[3],
                 arguments[4]);
}

static long pass_on_with(struct call *call, const char *path) {
  call->arguments[call->rule->path] = (long)path;
  return pass_on(call);
}

static const char *path_of(const struct call *call) {
  return (const char *)call->arguments[call->rule->path];
}

static bool has_path(const struct call *call) { return path_of(call) && *path_of(call); }

static long find_at(const struct call *call, unsigned index, bool follows, struct lf_place *place) {
  const char *path = (const char *)call->arguments[index];
  const int folder = call->rule->is_at ? (int)call->arguments[index - 1] : AT_FDCWD;
  return !path ? -EFAULT : !*path ? -ENOENT : lf_place_find(place, folder, path, follows);
}

static long find(const struct call *call, struct lf_place *place) {
  const bool follows = call->rule->follows && !(call->flags & AT_SYMLINK_NOFOLLOW);
  return find_at(call, call->rule->path, follows, place);
}

static long find_existing(const struct call *call, struct lf_place *place) {
  const long result = find(call, place);
  return result == 0 && !place->mode ? -ENOENT : result;
}

static unsigned second_path(const struct call *call) {
  return call->rule->path + 1 + call->rule->is_at;
}

static bool sees_no_change(const struct call *call) { return !lf_table->count || !has_path(call); }

__attribute__((noinline)) static long look_through_changes(struct call *call) {
  struct lf_place place;
  const long result = find_existing(call, &place);
  return result < 0 ? result : pass_on_with(call, place.actual);
}

static long look(struct call *call) {
  return sees_no_change(call) ? pass_on(call) : look_through_changes(call);
}

static long make_at(struct lf_place *place) {
  return place->mode ? -EEXIST : lf_ready_to_make(place);
}

static long make(struct call *call) {
  struct lf_place place;
  LF_TRY(find(call, &place));
  LF_TRY(make_at(&place));
  return lf_mark(&place, LF_STORED, pass_on_with(call, place.actual));
}

static bool is_forbidden_device(const struct lf_place *place) {
  return S_ISBLK(place->mode) ||
         ((S_ISCHR(place->mode) || S_ISFIFO(place->mode)) && !lf_may_write_device(place->seen));
}

static long open_place(struct call *call, struct lf_place *place, int flags) {
  if ((flags & O_TMPFILE) == O_TMPFILE && S_ISDIR(place->mode))
    return pass_on_with(call, place->layer == LF_REAL ? lf_settings.store : place->actual);
  long result = 0;
  if (!place->mode)
    result = flags & O_CREAT ? lf_ready_to_make(place) : -ENOENT;
  else if (flags & O_CREAT && flags & O_EXCL)
    result = -EEXIST;
  else if (place->layer == LF_REAL && is_forbidden_device(place))
    result = -EACCES;
  else if (S_ISREG(place->mode) && flags & (O_ACCMODE | O_TRUNC))
    result = lf_ready_to_change(place, !(flags & O_TRUNC));
  return result < 0 ? result : lf_mark(place, LF_STORED, pass_on_with(call, place->actual));
}

__attribute__((noinline)) static long open_to_write(struct call *call, int flags) {
  struct lf_place place;
  LF_TRY(find(call, &place));
  const long result = open_place(call, &place, flags);
  if (result == -EACCES && !*lf_table->refused)
    lf_move(lf_table->refused, place.seen, lf_min(lf_length(place.seen), LF_NOTED_PATH_BYTES - 1));
  return result;
}

static long open_file(struct call *call) {
  const int flags = (int)call->arguments[call->rule->path + 1];
  if (flags & O_NOFOLLOW || (flags & O_CREAT && flags & O_EXCL))
    call->flags = AT_SYMLINK_NOFOLLOW;
  const bool writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC) && !(flags & O_PATH);
  return writes ? open_to_write(call, flags) : look(call);
}

// A real folder's modes and times are not worth a copy of all that is in it.
static bool keeps_attributes(const struct lf_place *place) {
  return place->layer == LF_REAL && !S_ISREG(place->mode) && !S_ISLNK(place->mode);
}

// A descriptor that is open for reading is enough to change a file's mode or times.
static long change_open_file(struct call *call) {
  struct lf_place place;
  struct stat status;
  status.st_nlink = 1;
  const int file = (int)call->arguments[0];
  LF_TRY(lf_path_of(file, place.seen));
  LF_CALL(SYS_fstat, file, &status);
  lf_table->untouched_input = 0;
  if (place.seen[0] != '/' || !status.st_nlink || lf_is_written_through(place.seen))
    return pass_on(call);
  if (lf_place_locate(&place) < 0 || !S_ISREG(place.mode))
    return 0;
  LF_TRY(lf_ready_to_change(&place, true));
  call->arguments[0] = LF_CALL(SYS_open, place.actual, O_RDONLY | O_CLOEXEC);
  LF_TRY(call->arguments[0]);
  const long result = pass_on(call);
  LF_CALL(SYS_close, call->arguments[0]);
  return result;
}

static long change(struct call *call) {
  if (call->rule->is_at && !has_path(call) && (!path_of(call) || call->flags & AT_EMPTY_PATH))
    return change_open_file(call);
  struct lf_place place;
  LF_TRY(find_existing(call, &place));
  if (keeps_attributes(&place))
    return call->number == SYS_truncate ? S_ISDIR(place.mode) ? -EISDIR : -EINVAL : 0;
  LF_TRY(lf_ready_to_change(&place, true));
  if (call->number != LF_SYS_FCHMODAT2)
    return pass_on_with(call, place.actual);
  // Kernels before 6.6 lack it.
  return S_ISLNK(place.mode) ? -EOPNOTSUPP : LF_CALL(SYS_chmod, place.actual, call->arguments[2]);
}

static long remove_path(struct call *call) {
  struct lf_place place;
  const long result = find(call, &place);
  const int flags = call->number == SYS_rmdir ? AT_REMOVEDIR : call->flags;
  return result < 0 ? result : lf_remove(&place, flags);
}

static long rename_path(struct call *call) {
  struct lf_place from, to;
  LF_TRY(find(call, &from));
  LF_TRY(find_at(call, second_path(call), false, &to));
  return lf_rename(&from, &to, call->number == SYS_renameat2 ? call->arguments[4] : 0);
}

static long link_path(struct call *call) {
  struct lf_place from, to;
  LF_TRY(find_at(call, call->rule->path, call->flags & AT_SYMLINK_FOLLOW, &from));
  LF_TRY(find_at(call, second_path(call), false, &to));
  if (S_ISDIR(from.mode))
    return -EPERM;
  LF_TRY(lf_ready_to_change(&from, true));
  LF_TRY(make_at(&to));
  const long result = LF_CALL(SYS_linkat, AT_FDCWD, from.actual, AT_FDCWD, to.actual, call->flags);
  return lf_mark(&to, LF_STORED, result);
}

// The links in /proc must name neither the store nor the executable.
static long read_link(struct call *call) {
  char target[PATH_MAX];
  long *answer = call->arguments + call->rule->path + 1;
  char *given = (char *)answer[0];
  const int room = (int)answer[1];
  answer[0] = (long)target, answer[1] = sizeof target - 1;
  const long length = room > 0 ? look(call) : -EINVAL;
  answer[0] = (long)given;
  if (length < 0)
    return length;
  target[length] = '\0';
  lf_table_to_seen(target);
  const char *seen = lf_is_same(target, lf_settings.executable) ? lf_settings.name : target;
  return lf_move(given, seen, lf_min(lf_length(seen), room)) - given;
}

static long get_working_folder(struct call *call) {
  char path[PATH_MAX];
  LF_TRY(lf_path_of(AT_FDCWD, path));
  lf_table_to_seen(path);
  char *given = (char *)call->arguments[0];
  return lf_length(path) < (size_t)call->arguments[1] ? lf_put(given, path) - given + 1 : -ERANGE;
}

static long list(struct call *call) {
  return lf_list((int)call->arguments[0], (char *)call->arguments[1], (unsigned)call->arguments[2]);
}

static long execute(struct call *call) {
  struct lf_place place;
  if (!lf_may_execute(has_path(call) ? path_of(call) : ""))
    return -EPERM;
  if (!sees_no_change(call)) {
    LF_TRY(find_existing(call, &place));
    if (place.layer == LF_PRIVATE) // or else a script is to see its path as it was given
      call->arguments[call->rule->path] = (long)place.actual;
  }
  lf_table->untouched_input = 0; // a static program has no view
  return lf_execute(call->number, call->arguments, call->rule->path + 2);
}

static long send_signal(struct call *call) {
  return lf_may_signal((pid_t)call->arguments[0]) ? pass_on(call) : -EPERM;
}

// Binding a Unix socket makes a file.
static long use_address(struct call *call) {
  const struct sockaddr_un *given = (const struct sockaddr_un *)call->arguments[1];
  const size_t size = (unsigned)call->arguments[2], start = offsetof(struct sockaddr_un, sun_path);
  if (!given || size <= start || size > sizeof *given || given->sun_family != AF_UNIX ||
      !given->sun_path[0])
    return pass_on(call);
  char path[sizeof given->sun_path + 1];
  *lf_move(path, given->sun_path, size - start) = '\0';
  const bool binds = call->number == SYS_bind;
  struct lf_place place;
  LF_TRY(lf_place_find(&place, AT_FDCWD, path, !binds));
  if (binds == (place.mode != 0))
    return binds ? -EADDRINUSE : -ENOENT;
  if (binds)
    LF_TRY(lf_ready_to_make(&place));
  if (place.layer != LF_PRIVATE)
    return pass_on(call);
  struct sockaddr_un actual;
  actual.sun_family = AF_UNIX;
  if (lf_length(place.actual) >= sizeof actual.sun_path)
    return -ENAMETOOLONG;
  lf_put(actual.sun_path, place.actual);
  const long result = LF_CALL(call->number, call->arguments[0], &actual, sizeof actual);
  return lf_mark(&place, LF_STORED, result);
}

// Its callers fall back on the older calls.
static long lack(struct call *call) {
  (void)call;
  return -ENOSYS;
}

#define PATH(make, follows) {make, 0, false, NOWHERE, follows}
#define AT(make, flags, follows) {make, 1, true, flags, follows}
#define OTHER(make) {make, 0, false, NOWHERE, false}

static const struct rule rules[] = {
    [SYS_open] = PATH(open_file, true),
    [SYS_openat] = AT(open_file, NOWHERE, true),
    [LF_SYS_OPENAT2] = OTHER(lack),

    [SYS_stat] = PATH(look, true),
    [SYS_lstat] = PATH(look, false),
    [SYS_newfstatat] = AT(look, 3, true),
    [SYS_statx] = AT(look, 2, true),
    [SYS_statfs] = PATH(look, true),
    [SYS_access] = PATH(look, true),
    [SYS_faccessat] = AT(look, NOWHERE, true),
    [LF_SYS_FACCESSAT2] = AT(look, 3, true),
    [SYS_chdir] = PATH(look, true),
    [SYS_getxattr] = PATH(look, true),
    [SYS_lgetxattr] = PATH(look, false),
    [SYS_listxattr] = PATH(look, true),
    [SYS_llistxattr] = PATH(look, false),
    [SYS_inotify_add_watch] = {look, 1, false, NOWHERE, true},
    [SYS_readlink] = PATH(read_link, false),
    [SYS_readlinkat] = AT(read_link, NOWHERE, false),
    [SYS_getcwd] = OTHER(get_working_folder),
    [SYS_getdents64] = OTHER(list),
    [SYS_execve] = PATH(execute, true),
    [SYS_execveat] = AT(execute, 4, true),
    [SYS_kill] = OTHER(send_signal),

    [SYS_mkdir] = PATH(make, false),
    [SYS_mkdirat] = AT(make, NOWHERE, false),
    [SYS_mknod] = PATH(make, false),
    [SYS_mknodat] = AT(make, NOWHERE, false),
    [SYS_symlink] = {make, 1, false, NOWHERE, false},
    [SYS_symlinkat] = {make, 2, true, NOWHERE, false},
    [SYS_link] = PATH(link_path, false),
    [SYS_linkat] = AT(link_path, 4, false),
    [SYS_bind] = OTHER(use_address),
    [SYS_connect] = OTHER(use_address),

    [SYS_unlink] = PATH(remove_path, false),
    [SYS_rmdir] = PATH(remove_path, false),
    [SYS_unlinkat] = AT(remove_path, 2, false),
    [SYS_rename] = PATH(rename_path, false),
    [SYS_renameat] = AT(rename_path, NOWHERE, false),
    [SYS_renameat2] = AT(rename_path, NOWHERE, false),

    [SYS_truncate] = PATH(change, true),
    [SYS_chmod] = PATH(change, true),
    [SYS_fchmodat] = AT(change, NOWHERE, true),
    [LF_SYS_FCHMODAT2] = AT(change, 3, true),
    [SYS_chown] = PATH(change, true),
    [SYS_lchown] = PATH(change, false),
    [SYS_fchownat] = AT(change, 4, true),
    [SYS_utime] = PATH(change, true),
    [SYS_utimes] = PATH(change, true),
    [SYS_futimesat] = AT(change, NOWHERE, true),
    [SYS_utimensat] = AT(change, 3, true),
    [SYS_setxattr] = PATH(change, true),
    [SYS_lsetxattr] = PATH(change, false),
    [SYS_removexattr] = PATH(change, true),
    [SYS_lremovexattr] = PATH(change, false),
    [SYS_fchmod] = OTHER(change_open_file),
    [SYS_fchown] = OTHER(change_open_file),
    [SYS_fsetxattr] = OTHER(change_open_file),
    [SYS_fremovexattr] = OTHER(change_open_file),
};

long lf_view_call(long number, long *arguments) {
  if (number == SYS_creat) {
    arguments[2] = arguments[1], arguments[1] = O_WRONLY | O_CREAT | O_TRUNC;
    number = SYS_open;
  }
  if ((size_t)number >= LF_COUNT(rules) || !rules[number].make)
    return lf_system_call(number, arguments[0], arguments[1], arguments[2], arguments[3],
                          arguments[4], arguments[5]);
  const struct rule *rule = &rules[number];
  const int flags = rule->flags == NOWHERE ? 0 : (int)arguments[rule->flags];
  return rule->make(&(struct call){number, arguments, rule, flags});
}
