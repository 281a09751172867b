// Keeps code without bitcode from causing false reports. llvm_pass/uninitialised.cpp adds the
// calls.
//
// MemorySanitizer does not see what such code writes. So while a library runs, every object counts
// as initialised, and its uninitialised bytes hold noise. Afterwards, an object that the library
// has left as it was gets its state back, and one that it has changed stays initialised as a whole.
//
// Where that cannot be kept up, the run ends: after about a second of this work, at a table's
// limit, or at a second thread.
#include "uninitialised.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/single_threaded.h>

enum {
  MOST_LOCALS = 1 << 16,
  MOST_GLOBALS = 1 << 16,
  BLOCK_SLOT_BITS = 19,
  MOST_BLOCKS = 1 << (BLOCK_SLOT_BITS - 1),
  MOST_SAVED_BYTES = 128 << 20,
  MOST_STACK_BYTES = 64 << 20,
  MOST_WORK = 1 << 30, // in bytes; a guess
  WORK_PER_OBJECT = 32,
  PARAMETER_SLOTS = 100, // as the sanitizer has them
};
#define SHADOW_MASK UINT64_C(0x500000000000)

typedef uint64_t __attribute__((aligned(1), may_alias)) word;

void __msan_unpoison(const volatile void *start, size_t size);
void __msan_unpoison_param(size_t count);
void __msan_scoped_disable_interceptor_checks(void);
void __msan_scoped_enable_interceptor_checks(void);
size_t __sanitizer_get_allocated_size(const volatile void *block); // 0 once it is freed
extern const char __start_leofuzz_text[], __stop_leofuzz_text[];

struct object {
  uint8_t *start;
  size_t size;
  uint8_t *saved; // its shadow and then its content, if a part of it was uninitialised
  bool is_librarys;
};

static struct object locals[MOST_LOCALS], globals[MOST_GLOBALS], blocks[MOST_BLOCKS];
static uint32_t block_slots[1 << BLOCK_SLOT_BITS]; // by address: an index in `blocks`, plus 1
static uint8_t saved_bytes[MOST_SAVED_BYTES];
static size_t local_count, global_count, block_count, saved_count, work;
static uint8_t *stack_bottom; // the lowest that the program has used since a library last ran
static bool is_in_library = true, has_left_program, is_allocating;

#define CALLERS_STACK ((uint8_t *)__builtin_frame_address(0) + 2 * sizeof(void *))

static uint8_t *shadow_of(const uint8_t *address) {
  return (uint8_t *)((uintptr_t)address ^ SHADOW_MASK);
}

// It differs from run to run, so a library that writes the same by chance does not do so twice.
static uint64_t noise(void) {
  static uint64_t state;
  if (!state)
    state = __builtin_ia32_rdtsc() | 1;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static void copy(uint8_t *to, const uint8_t *from, size_t size) {
  size_t at = 0;
  for (; at + sizeof(word) <= size; at += sizeof(word))
    *(word *)(to + at) = *(const word *)(from + at);
  for (; at < size; at++)
    to[at] = from[at];
}

// `other` may be null, for zeros.
static bool differs(const uint8_t *bytes, const uint8_t *other, size_t size) {
  size_t at = 0;
  for (; at + sizeof(word) <= size; at += sizeof(word))
    if (*(const word *)(bytes + at) != (other ? *(const word *)(other + at) : 0))
      return true;
  for (; at < size; at++)
    if (bytes[at] != (other ? other[at] : 0))
      return true;
  return false;
}

static void fill_with_noise(uint8_t *bytes, const uint8_t *shadow, size_t size) {
  size_t at = 0;
  for (; at + sizeof(word) <= size; at += sizeof(word))
    *(word *)(bytes + at) ^= noise() & *(const word *)(shadow + at);
  for (; at < size; at++)
    bytes[at] ^= noise() & shadow[at];
}

static void count_work(size_t bytes) {
  work += WORK_PER_OBJECT + bytes;
  if (work > MOST_WORK)
    lf_cut_run_short();
}

static void hide(struct object *object) {
  const size_t size = object->size;
  uint8_t *shadow = shadow_of(object->start);
  object->saved = NULL;
  count_work(size / sizeof(word));
  if (!differs(shadow, NULL, size))
    return;
  if (!object->is_librarys) {
    if (2 * size > MOST_SAVED_BYTES - saved_count)
      lf_cut_run_short();
    count_work(size);
    object->saved = saved_bytes + saved_count;
    saved_count += 2 * size;
    fill_with_noise(object->start, shadow, size);
    copy(object->saved, shadow, size);
    copy(object->saved + size, object->start, size);
  }
  __msan_unpoison(object->start, size);
}

static void reveal(struct object *object) {
  if (object->saved && !differs(object->start, object->saved + object->size, object->size))
    copy(shadow_of(object->start), object->saved, object->size);
  object->saved = NULL;
}

// The library's own locals will lie below `stack_top`, where ours have left their shadow.
static void enter_library(uint8_t *stack_top) {
  if (is_in_library)
    return;
  if (stack_bottom < stack_top && stack_top - stack_bottom < MOST_STACK_BYTES)
    __msan_unpoison(stack_bottom, stack_top - stack_bottom);
  stack_bottom = stack_top;
  saved_count = 0;
  for (size_t index = 0; index < local_count; index++)
    hide(&locals[index]);
  for (size_t index = 0; index < global_count; index++)
    hide(&globals[index]);
  for (struct object *block = blocks; block < blocks + block_count; block++) {
    block->size = __sanitizer_get_allocated_size(block->start);
    hide(block);
  }
  __msan_unpoison_param(PARAMETER_SLOTS);
  __msan_scoped_disable_interceptor_checks();
  is_in_library = has_left_program = true;
}

static void leave_library(void) {
  if (!is_in_library)
    return;
  for (size_t index = 0; index < local_count; index++)
    reveal(&locals[index]);
  for (size_t index = 0; index < global_count; index++)
    reveal(&globals[index]);
  for (struct object *block = blocks; block < blocks + block_count; block++) {
    const size_t size = __sanitizer_get_allocated_size(block->start);
    if (size == block->size)
      reveal(block);
    else // the library has grown it in place
      __msan_unpoison(block->start, size);
  }
  if (has_left_program)
    __msan_scoped_enable_interceptor_checks();
  is_in_library = false;
}

static void require_one_thread(void) {
  if (!__libc_single_threaded)
    lf_cut_run_short();
}

static void note_stack(uint8_t *address) {
  if (!stack_bottom || address < stack_bottom)
    stack_bottom = address;
}

// The sanitizer calls it for each new block. One that the program has not asked for itself, such
// as a stream's buffer, is a library's.
void __sanitizer_malloc_hook(const volatile void *start, size_t size) {
  uint32_t slot = ((uintptr_t)start * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - BLOCK_SLOT_BITS);
  while (block_slots[slot] && blocks[block_slots[slot] - 1].start != start)
    slot = (slot + 1) % (1 << BLOCK_SLOT_BITS);
  if (!block_slots[slot]) {
    if (block_count == MOST_BLOCKS)
      lf_cut_run_short();
    block_slots[slot] = ++block_count;
  }
  blocks[block_slots[slot] - 1] = (struct object){(uint8_t *)start, size, NULL, !is_allocating};
  if (!is_allocating)
    __msan_unpoison(start, size);
  is_allocating = false;
}

// The result holds the number of locals, and whether the caller is a library.
uint64_t leofuzz_function_entered(void) {
  require_one_thread();
  const bool is_callback = is_in_library;
  note_stack(CALLERS_STACK);
  leave_library();
  return (2 * local_count) + is_callback;
}

void leofuzz_function_left(uint64_t mark) {
  local_count = mark / 2;
  if (mark % 2)
    enter_library(*(uint8_t **)__builtin_frame_address(0)); // with the frame that is ending
}

void leofuzz_local(uint8_t *start, size_t size) {
  if (local_count == MOST_LOCALS)
    lf_cut_run_short();
  note_stack(start);
  locals[local_count++] = (struct object){start, size, NULL, false};
}

// It starts initialised, but the program may copy anything into it. A weak one may be missing.
void leofuzz_global(uint8_t *start, size_t size) {
  if (global_count == MOST_GLOBALS)
    lf_cut_run_short();
  if (start)
    globals[global_count++] = (struct object){start, size, NULL, false};
}

void leofuzz_before_allocation(void) { is_allocating = true; }

void leofuzz_before_call(uintptr_t callee) {
  const bool is_own =
      callee >= (uintptr_t)__start_leofuzz_text && callee < (uintptr_t)__stop_leofuzz_text;
  if (callee == (uintptr_t)malloc || callee == (uintptr_t)realloc)
    is_allocating = true;
  else if (!is_own && callee != (uintptr_t)free)
    enter_library(CALLERS_STACK);
}

// An exception or a longjmp may have ended functions without a word.
void leofuzz_after_call(void) {
  require_one_thread();
  is_allocating = false;
  while (local_count && locals[local_count - 1].start < CALLERS_STACK)
    local_count--;
  leave_library();
}
