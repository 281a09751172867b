// What a run has changed in its view of the file system (afl_core/view), and the runtime undoes.
//
// The scratch folder holds LF_STORE, and that holds the table, which all of the run's processes
// map. A change gives one absolute path a new meaning: nothing, or whatever is in the store under
// the change's number. If that is a folder, it has all that lies below the path.
#ifndef LEOFUZZ_CHANGES_H
#define LEOFUZZ_CHANGES_H

#include <stdatomic.h>

#include "basics.h"

#define LF_STORE ".view"
#define LF_TABLE "table"

enum {
  LF_MOST_CHANGES = 8192,
  LF_CHANGED_PATHS_BYTES = 512 << 10,
  LF_NOTED_PATH_BYTES = 256,
  LF_STORED_NAME_BYTES = 8,
};

enum lf_change_kind { LF_UNCHANGED, LF_STORED, LF_DELETED };

struct lf_change {
  uint32_t hash, offset; // of its path
  uint16_t length;
  _Atomic uint8_t kind;
};

// The program can write all over this.
struct lf_changes {
  char refused[LF_NOTED_PATH_BYTES]; // the first path that it was not allowed to write
  // The input's inode, while the scratch folder is known to be as the runtime left it. Else 0.
  uint64_t untouched_input;
  _Atomic uint32_t count, used_bytes;
  struct lf_change changes[LF_MOST_CHANGES];
  char paths[LF_CHANGED_PATHS_BYTES];
};

static inline uint32_t lf_change_count(const struct lf_changes *table) {
  return lf_min(table->count, LF_MOST_CHANGES);
}

// Returns the name's end.
static inline char *lf_stored_name(char *name, uint32_t number) {
  for (uint32_t power = 1000; power; power /= 10)
    *name++ = (char)('0' + number / power % 10);
  *name = '\0';
  return name;
}

// No call on a path takes a sixth argument, and by this one the view's filter knows its own. It
// must not stay in its register, where the program's next call would have it.
#define LF_OWN_CALL 0x4c656f46

static inline long lf_own_call(long number, long a, long b, long c, long d, long e) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e;
  __asm__ volatile("mov %[own], %%r9d; syscall; xor %%r9d, %%r9d"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), [own] "i"(LF_OWN_CALL)
                   : "rcx", "r9", "r11", "cc", "memory");
  return number;
}

// LF_CALL(SYS_x, ...) goes past the view. It returns minus the error's number, if it fails.
#define LF_CALL(...) LF_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define LF_CALL_PADDED(number, a, b, c, d, e, ...)                                                 \
  lf_own_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

#endif
