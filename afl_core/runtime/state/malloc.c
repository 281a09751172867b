// The C and C++ allocation functions, on heap.c, behaving as AddressSanitizer's do with
// allocator_may_return_null=1. All are weak: a program may bring its own.
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "../base/shadow.h"
#include "state.h"

// A few of the sanitizer's interceptors, such as realpath's, allocate from its own heap.
int __sanitizer_get_ownership(const void *block) __attribute__((weak));
size_t __sanitizer_get_allocated_size(const void *block) __attribute__((weak));
void *__interceptor_malloc(size_t size) __attribute__((weak));
void __interceptor_free(void *block) __attribute__((weak));

static bool is_sanitizers(const void *block) {
  return LF_SANITIZER && __sanitizer_get_ownership(block);
}

static LF_KEPT bool guards_empty_blocks;

// The sanitizer makes an empty block one byte long. Before LLVM 22, it lets that byte be used.
void lf_malloc_init(void) {
  if (!LF_SANITIZER)
    return;
  void *empty = __interceptor_malloc(0);
  guards_empty_blocks = *lf_shadow_of(empty) < 0;
  __interceptor_free(empty);
}

static void *take(size_t size, size_t alignment, enum lf_family family, bool zeroed) {
  void *block = lf_heap_allocate(lf_max(size, 1), alignment, family, zeroed);
  if (block && size == 0 && guards_empty_blocks)
    lf_shadow_set(block, LF_GRANULE_BYTES, LF_SHADOW_RED_ZONE);
  if (lf_watched_signals & LF_WATCHES_OBJECTS)
    lf_objects_note_allocation(block);
  return block;
}

static void release(void *block, enum lf_family family, size_t size, const void *caller) {
  if (lf_watched_signals & LF_WATCHES_OBJECTS)
    lf_objects_note_release(block, NULL, caller);
  lf_heap_release(block, family, size, caller);
}

static void *allocate(size_t size, size_t alignment, bool zeroed) {
  void *block = take(size, alignment, LF_FROM_MALLOC, zeroed);
  if (!block)
    errno = ENOMEM;
  return block;
}

static size_t product(size_t count, size_t size) {
  size_t total = 0;
  return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

static size_t size_of(const void *block) {
  size_t size = 0;
  if (lf_heap_size(block, &size))
    return size;
  if (!is_sanitizers(block))
    lf_crash();
  return __sanitizer_get_allocated_size(block);
}

LF_REPLACEABLE void *malloc(size_t size) { return allocate(size, 0, false); }

LF_REPLACEABLE void *calloc(size_t count, size_t size) {
  return allocate(product(count, size), 0, true);
}

LF_REPLACEABLE void free(void *block) {
  size_t size = 0;
  if (!block)
    return;
  if (!lf_heap_size(block, &size) && is_sanitizers(block))
    __interceptor_free(block);
  else
    release(block, LF_FROM_MALLOC, LF_ANY_SIZE, __builtin_return_address(0));
}

// Always moves the block, so that a stale pointer to it is caught.
LF_REPLACEABLE void *realloc(void *block, size_t size) {
  if (!block)
    return allocate(size, 0, false);
  const size_t kept = lf_min(size_of(block), size);
  void *moved = size ? allocate(size, 0, false) : NULL;
  if (moved && (lf_watched_signals & LF_WATCHES_OBJECTS))
    lf_objects_note_release(block, moved, __builtin_return_address(0));
  if (moved)
    lf_heap_move(moved, block, kept);
  if (moved || !size)
    free(block);
  return moved;
}

LF_REPLACEABLE void *reallocarray(void *block, size_t count, size_t size) {
  return realloc(block, product(count, size));
}

LF_REPLACEABLE void *memalign(size_t alignment, size_t size) {
  if (alignment & (alignment - 1)) {
    errno = EINVAL;
    return NULL;
  }
  return allocate(size, alignment, false);
}

LF_REPLACEABLE void *aligned_alloc(size_t alignment, size_t size) {
  return memalign(alignment, size);
}
LF_REPLACEABLE void *valloc(size_t size) { return memalign(LF_PAGE_BYTES, size); }
LF_REPLACEABLE void *pvalloc(size_t size) { return valloc(lf_round_up(size, LF_PAGE_BYTES)); }

LF_REPLACEABLE int posix_memalign(void **result, size_t alignment, size_t size) {
  if (alignment < sizeof(void *))
    return EINVAL;
  void *block = memalign(alignment, size);
  if (!block)
    return errno;
  *result = block;
  return 0;
}

LF_REPLACEABLE size_t malloc_usable_size(void *block) { return block ? size_of(block) : 0; }

static char *duplicate(const char *text, size_t length) {
  char *copy = malloc(length + 1);
  if (copy) {
    lf_raw_copy(copy, text, length);
    copy[length] = '\0';
  }
  return copy;
}

LF_REPLACEABLE char *strdup(const char *text) { return duplicate(text, strlen(text)); }

LF_REPLACEABLE char *strndup(const char *text, size_t most) {
  return duplicate(text, strnlen(text, most));
}

// Under the sanitizer a failed `new` is fatal: it throws nothing.
static void *or_crash(void *block) {
  if (!block)
    lf_crash();
  return block;
}

// The operators by their mangled names: `new_` is nw or na, `delete_` is dl or da.
// NOLINTBEGIN(bugprone-macro-parentheses): these define functions
#define OPERATORS(new_, delete_, family)                                                           \
  LF_REPLACEABLE void *_Z##new_##mSt11align_val_tRKSt9nothrow_t(size_t size, size_t alignment) {   \
    return take(size, alignment, family, false);                                                   \
  }                                                                                                \
  LF_REPLACEABLE void *_Z##new_##mRKSt9nothrow_t(size_t size) {                                    \
    return take(size, 0, family, false);                                                           \
  }                                                                                                \
  LF_REPLACEABLE void *_Z##new_##mSt11align_val_t(size_t size, size_t alignment) {                 \
    return or_crash(take(size, alignment, family, false));                                         \
  }                                                                                                \
  LF_REPLACEABLE void *_Z##new_##m(size_t size) { return or_crash(take(size, 0, family, false)); } \
  DELETE(_Z##delete_##Pv, family)                                                                  \
  DELETE(_Z##delete_##PvRKSt9nothrow_t, family)                                                    \
  DELETE(_Z##delete_##PvSt11align_val_t, family)                                                   \
  DELETE(_Z##delete_##PvSt11align_val_tRKSt9nothrow_t, family)                                     \
  SIZED_DELETE(_Z##delete_##Pvm, family)                                                           \
  SIZED_DELETE(_Z##delete_##PvmSt11align_val_t, family)

#define DELETE(name, family)                                                                       \
  LF_REPLACEABLE void name(void *block) {                                                          \
    if (block)                                                                                     \
      release(block, family, LF_ANY_SIZE, __builtin_return_address(0));                            \
  }

#define SIZED_DELETE(name, family)                                                                 \
  LF_REPLACEABLE void name(void *block, size_t size) {                                             \
    if (block)                                                                                     \
      release(block, family, size, __builtin_return_address(0));                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

OPERATORS(nw, dl, LF_FROM_NEW)
OPERATORS(na, da, LF_FROM_NEW_ARRAY)
