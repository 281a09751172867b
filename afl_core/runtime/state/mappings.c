// Remembers the memory that the program maps, to unmap what a run leaves behind.
#include <sys/mman.h>

#include "state.h"

enum { MOST_MAPPINGS = 256, MAPPING_FUEL = 5000 };

static struct mapping {
  uint8_t *start, *end;
  bool is_memory; // counts against the memory limit
} mappings[MOST_MAPPINGS];
static atomic_size_t mapping_count;

void *__real_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset);
int __real_munmap(void *at, size_t size);
void *__real_mremap(void *at, size_t old_size, size_t size, int flags, ...);

static size_t known(void) { return lf_min(mapping_count, MOST_MAPPINGS); }

static void remember(uint8_t *start, uint8_t *end, bool is_memory) {
  if (start >= end)
    return;
  size_t slot = 0;
  while (slot < known() && mappings[slot].start)
    slot++;
  if (slot == known())
    slot = mapping_count++;
  if (slot < MOST_MAPPINGS)
    mappings[slot] = (struct mapping){start, end, is_memory};
  else
    lf_run_fail_reset(LF_RESET_FAILED_PROCESS);
  if (is_memory)
    lf_heap_account(end - start);
}

// True if some of the range counted as memory.
static bool forget(uint8_t *start, size_t size) {
  uint8_t *end = start + lf_round_up(size, LF_PAGE_BYTES);
  bool was_memory = false;
  for (size_t slot = 0; slot < known(); slot++) {
    const struct mapping old = mappings[slot];
    if (old.end <= start || old.start >= end)
      continue;
    mappings[slot] = (struct mapping){0};
    was_memory |= old.is_memory;
    if (old.is_memory)
      lf_heap_account(old.start - old.end);
    remember(old.start, start, old.is_memory);
    remember(end, old.end, old.is_memory);
  }
  return was_memory;
}

static void *add(uint8_t *start, size_t size, bool is_memory) {
  if (start != MAP_FAILED) {
    forget(start, size);
    remember(start, start + lf_round_up(size, LF_PAGE_BYTES), is_memory);
  }
  return start;
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset) {
  lf_run_charge(MAPPING_FUEL);
  const bool is_memory =
      (flags & MAP_ANONYMOUS) && (protection & PROT_WRITE) && !(flags & MAP_NORESERVE);
  return add(__real_mmap(at, size, protection, flags, file, offset), size, is_memory);
}

void *__wrap_mmap64(void *at, size_t size, int protection, int flags, int file, off_t offset) {
  return __wrap_mmap(at, size, protection, flags, file, offset);
}

int __wrap_munmap(void *at, size_t size) {
  const int status = __real_munmap(at, size);
  if (status == 0)
    forget(at, size);
  return status;
}

void *__wrap_mremap(void *at, size_t old_size, size_t size, int flags, void *fixed_address) {
  void *moved = __real_mremap(at, old_size, size, flags, fixed_address);
  return moved == MAP_FAILED ? moved : add(moved, size, forget(at, old_size));
}

bool lf_mappings_are_none(void) {
  for (size_t slot = 0; slot < known(); slot++)
    if (mappings[slot].start)
      return false;
  return true;
}

void lf_mappings_reset(void) {
  for (size_t slot = 0; slot < known(); slot++)
    if (mappings[slot].start)
      lf_raw_unmap(mappings[slot].start, mappings[slot].end - mappings[slot].start);
}
