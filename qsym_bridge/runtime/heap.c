// Models of the allocator: a new block is concrete, and its size may depend on input.
#include "tracer.h"

#include <errno.h>
#include <malloc.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
int __real_posix_memalign(void **block, size_t alignment, size_t size);

// The fuzzing executable refuses the same sizes, so both take the same path.
static bool may_allocate(const struct lf_frame *frame, lf_label label, lf_wide size) {
  const uint64_t limit = lf_trace.given.memory_limit ? lf_trace.given.memory_limit : PTRDIFF_MAX;
  lf_check_size(frame->site, label, size);
  if (label && !lf_is_hot(frame->site))
    lf_assume(LF_OP_PIN, frame->site, lf_with(LF_OP_ULE, lf_operand(label, size, 64), limit));
  if (size > limit)
    errno = ENOMEM;
  return size <= limit;
}

static void *fresh(void *block, size_t size, lf_label label) {
  if (block) {
    lf_shadow_clear(block, size);
    lf_note_object(block, size, label);
  }
  return block;
}

static void *resize(const struct lf_frame *frame, void *old, lf_label label, lf_wide size) {
  if (!may_allocate(frame, label, size))
    return NULL;
  const size_t kept = lf_min(size, malloc_usable_size(old));
  uint8_t *block = __real_realloc(old, size);
  if (block) {
    lf_shadow_move(block, old, kept);
    lf_shadow_clear(block + kept, size - kept);
    lf_note_object(block, size, label);
  }
  return block;
}

void *__wrap_malloc(size_t size) {
  const struct lf_frame frame = LF_ENTER(__wrap_malloc);
  const lf_label label = frame.labels[0];
  return may_allocate(&frame, label, size) ? fresh(__real_malloc(size), size, label) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
  const struct lf_frame frame = LF_ENTER(__wrap_calloc);
  const lf_label label = lf_product(frame.labels[0], count, frame.labels[1], size);
  if (!may_allocate(&frame, label, (lf_wide)count * size))
    return NULL;
  return fresh(__real_calloc(count, size), count * size, label);
}

void *__wrap_realloc(void *old, size_t size) {
  const struct lf_frame frame = LF_ENTER(__wrap_realloc);
  return resize(&frame, old, frame.labels[1], size);
}

void *__wrap_reallocarray(void *old, size_t count, size_t size) {
  const struct lf_frame frame = LF_ENTER(__wrap_reallocarray);
  const lf_label label = lf_product(frame.labels[1], count, frame.labels[2], size);
  return resize(&frame, old, label, (lf_wide)count * size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
  const struct lf_frame frame = LF_ENTER(__wrap_aligned_alloc);
  if (!may_allocate(&frame, frame.labels[1], size))
    return NULL;
  return fresh(__real_aligned_alloc(alignment, size), size, frame.labels[1]);
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
  const struct lf_frame frame = LF_ENTER(__wrap_posix_memalign);
  if (!may_allocate(&frame, frame.labels[2], size))
    return ENOMEM;
  const int error = __real_posix_memalign(block, alignment, size);
  if (!error)
    fresh(*block, size, frame.labels[2]);
  return error;
}
