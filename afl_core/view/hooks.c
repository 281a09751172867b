// Writes a jump over the start of each function with which the C library calls the kernel on a
// path.
//
// Replacing their symbols would miss the library's own calls: those of fopen, mkstemp, opendir,
// realpath, posix_spawn and many more. This way also lies below the sanitizers' interceptors and
// the linker's --wrap, so both work as ever. The functions are so thin that none is needed again.
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "view.h"

enum { PAGE_BYTES = 4096 };
enum { JUMP = 0xe9, JUMP_BYTES = 5, FUNCTION_ALIGNMENT = 16, LONGEST_WRAPPER_BYTES = 128 };

static long finish(long result) {
  if ((unsigned long)result < (unsigned long)-4095L)
    return result;
  errno = (int)-result;
  return -1;
}

static long hook_syscall(long number, long a, long b, long c, long d, long e, long f) {
  return finish(lf_view_call(number, (long[]){a, b, c, d, e, f}));
}

#define VIEW_CALL(number, ...) lf_view_call(number, (long[6]){__VA_ARGS__})

// X(the function, the system call, that call's arguments in terms of the function's a to e)
#define SAME(X, name) X(name, SYS_##name, a, b, c, d, e)
// clang-format off
#define PLAIN_HOOKS(X)                                                                             \
  SAME(X, open) SAME(X, openat) SAME(X, creat) SAME(X, stat) SAME(X, lstat) SAME(X, statx)         \
  SAME(X, statfs) SAME(X, access) SAME(X, chdir) SAME(X, readlink) SAME(X, readlinkat)             \
  SAME(X, getdents64) SAME(X, execve) SAME(X, execveat) SAME(X, inotify_add_watch)                 \
  SAME(X, mkdir) SAME(X, mkdirat) SAME(X, mknod) SAME(X, mknodat) SAME(X, symlink)                 \
  SAME(X, symlinkat) SAME(X, link) SAME(X, linkat) SAME(X, bind) SAME(X, connect)                  \
  SAME(X, unlink) SAME(X, unlinkat) SAME(X, rmdir) SAME(X, rename) SAME(X, renameat)               \
  SAME(X, renameat2) SAME(X, truncate) SAME(X, chmod) SAME(X, fchmod) SAME(X, chown)               \
  SAME(X, lchown) SAME(X, fchown) SAME(X, fchownat) SAME(X, utime) SAME(X, utimes)                 \
  SAME(X, futimesat) SAME(X, utimensat) SAME(X, getxattr) SAME(X, lgetxattr) SAME(X, listxattr)    \
  SAME(X, llistxattr) SAME(X, setxattr) SAME(X, lsetxattr) SAME(X, fsetxattr)                      \
  SAME(X, removexattr) SAME(X, lremovexattr) SAME(X, fremovexattr) SAME(X, kill)                   \
  X(__open_nocancel, SYS_open, a, b, c)                                                            \
  X(fstatat, SYS_newfstatat, a, b, c, d)                                                           \
  X(fchmodat, LF_SYS_FCHMODAT2, a, b, c, d)                                                        \
  X(futimes, SYS_futimesat, a, 0, b)                                                               \
  X(futimens, SYS_utimensat, a, 0, b)                                                              \
  /* For what was built before glibc 2.33. */                                                      \
  X(__xstat, SYS_stat, b, c)                                                                       \
  X(__lxstat, SYS_lstat, b, c)                                                                     \
  X(__fxstatat, SYS_newfstatat, b, c, d, e)                                                        \
  X(__xmknod, SYS_mknod, b, c, *(long *)d)                                                         \
  X(__xmknodat, SYS_mknodat, b, c, d, *(long *)e)
// clang-format on

#define DEFINE(name, number, ...)                                                                  \
  static long hook_##name(long a, long b, long c, long d, long e) {                                \
    (void)a, (void)b, (void)c, (void)d, (void)e;                                                   \
    return finish(VIEW_CALL(number, __VA_ARGS__));                                                 \
  }
PLAIN_HOOKS(DEFINE)

static long hook_faccessat(long folder, long path, long mode, int flags) {
  const long result = flags ? VIEW_CALL(LF_SYS_FACCESSAT2, folder, path, mode, flags) : -ENOSYS;
  const bool is_lacking = result == -ENOSYS || result == -EPERM; // or refused, by a container
  return finish(is_lacking ? VIEW_CALL(SYS_faccessat, folder, path, mode) : result);
}

static long hook_lutimes(long path, const struct timeval *given) {
  struct timespec times[2] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_NOW}};
  for (size_t index = 0; given && index < LF_COUNT(times); index++)
    TIMEVAL_TO_TIMESPEC(&given[index], &times[index]);
  return finish(VIEW_CALL(SYS_utimensat, AT_FDCWD, path, (long)times, AT_SYMLINK_NOFOLLOW));
}

static char *hook_getcwd(char *given, size_t size) {
  char path[PATH_MAX];
  const long room = size ? (long)size : PATH_MAX;
  const long used = finish(given && !size ? -EINVAL : VIEW_CALL(SYS_getcwd, (long)path, room));
  char *answer = used < 0 ? NULL : given ? given : malloc(size ? size : (size_t)used);
  if (answer)
    lf_move(answer, path, used);
  return answer;
}

#define ROW(name, ...) {#name, (void (*)(void))hook_##name},
static const struct hook {
  const char *name;
  void (*function)(void);
} hooks[] = {ROW(syscall) ROW(faccessat) ROW(lutimes) ROW(getcwd) PLAIN_HOOKS(ROW)};

struct library {
  ElfW(Addr) base;
  const ElfW(Sym) * symbols;
  const char *names;
  const uint32_t *hashes; // the GNU hash table
};

static int note_c_library(struct dl_phdr_info *module, size_t size, void *found) {
  (void)size;
  struct library library = {.base = module->dlpi_addr};
  size_t own_name = 0;
  for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
       part++) {
    const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(library.base + part->p_vaddr);
    for (; part->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++) {
      // The dynamic linker has relocated it, unless it is read-only.
      const ElfW(Addr) at = entry->d_un.d_ptr + (part->p_flags & PF_W ? 0 : library.base);
      if (entry->d_tag == DT_SYMTAB)
        library.symbols = (const ElfW(Sym) *)at;
      else if (entry->d_tag == DT_STRTAB)
        library.names = (const char *)at;
      else if (entry->d_tag == DT_GNU_HASH)
        library.hashes = (const uint32_t *)at;
      else if (entry->d_tag == DT_SONAME)
        own_name = entry->d_un.d_val;
    }
  }
  *(struct library *)found = library;
  return library.hashes && library.names && lf_is_same(library.names + own_name, "libc.so.6");
}

// dlsym would find the sanitizer's function first.
static const ElfW(Sym) * find_symbol(const struct library *library, const char *name) {
  uint32_t hash = 5381;
  for (const char *at = name; *at; at++)
    hash = hash * 33 + (uint8_t)*at;
  const uint32_t *table = library->hashes, bucket_count = table[0], first = table[1];
  const uint32_t *buckets = table + 4 + (size_t)2 * table[2], *chain = buckets + bucket_count;
  for (uint32_t index = buckets[hash % bucket_count]; index >= first; index++) {
    const ElfW(Sym) *symbol = &library->symbols[index];
    if (lf_is_same(library->names + symbol->st_name, name))
      return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? symbol : NULL;
    if (chain[index - first] & 1)
      break;
  }
  return NULL;
}

// nftw and scandirat open folders with __openat_nocancel, which has no symbol. It is linked right
// after __open_nocancel, and is known there by `mov $SYS_openat, %eax`.
static uint8_t *find_openat_nocancel(const struct library *library) {
  const ElfW(Sym) *before = find_symbol(library, "__open_nocancel");
  if (!before)
    return NULL;
  uint8_t *start = (uint8_t *)lf_round_up(library->base + before->st_value + before->st_size,
                                          FUNCTION_ALIGNMENT);
  for (const uint8_t *at = start; at < start + LONGEST_WRAPPER_BYTES && *at != 0xc3; at++)
    if (lf_after((const char *)at, "\xb8\x01\x01") && !at[3] && !at[4])
      return start;
  return NULL;
}

struct patch {
  uint8_t *at;
  void (*function)(void);
};

static long write_jump(const struct patch *patch) {
  const intptr_t distance = (intptr_t)patch->function - (intptr_t)(patch->at + JUMP_BYTES);
  if (distance != (int32_t)distance)
    return -ERANGE;
  patch->at[0] = JUMP;
  lf_move((char *)patch->at + 1, (const char *)&distance, sizeof(int32_t));
  return 0;
}

static long apply(const struct patch *patches, size_t count) {
  uintptr_t low = UINTPTR_MAX, high = 0;
  for (size_t index = 0; index < count; index++) {
    low = lf_min(low, (uintptr_t)patches[index].at & -(uintptr_t)PAGE_BYTES);
    high = lf_max(high, (uintptr_t)patches[index].at + JUMP_BYTES);
  }
  long result = LF_CALL(SYS_mprotect, low, high - low, PROT_READ | PROT_WRITE);
  for (size_t index = 0; result == 0 && index < count; index++)
    result = write_jump(&patches[index]);
  return result < 0 ? result : LF_CALL(SYS_mprotect, low, high - low, PROT_READ | PROT_EXEC);
}

long lf_hooks_install(void) {
  struct library library;
  if (!dl_iterate_phdr(note_c_library, &library))
    return -ELIBACC;
  struct patch patches[LF_COUNT(hooks) + 1];
  size_t count = 0;
  for (const struct hook *hook = hooks; hook < hooks + LF_COUNT(hooks); hook++) {
    const ElfW(Sym) *symbol = find_symbol(&library, hook->name);
    if (symbol && symbol->st_size >= JUMP_BYTES)
      patches[count++] =
          (struct patch){(uint8_t *)(library.base + symbol->st_value), hook->function};
  }
  uint8_t *unnamed = find_openat_nocancel(&library);
  if (unnamed)
    patches[count++] = (struct patch){unnamed, (void (*)(void))hook_openat};
  return apply(patches, count);
}
