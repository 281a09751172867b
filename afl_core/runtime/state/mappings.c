// Remembers the memory that the program maps, to unmap what a run leaves behind.
#include <sys/mman.h>
#include <sys/syscall.h>

#include "state.h"

enum { MOST_MAPPINGS = 256, MAPPING_FUEL = 5000 };

static struct mapping {
  uint8_t *start, *end;
  int protection, flags;
} mappings[MOST_MAPPINGS];
static atomic_size_t mapping_count;

static LF_KEPT struct mapping *sealed; // the set-up's, which every run starts with
static LF_KEPT size_t sealed_count;
static bool has_hidden_sealed;

void *__real_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset);
int __real_munmap(void *at, size_t size);
void *__real_mremap(void *at, size_t old_size, size_t size, int flags, ...);

static size_t known(void) { return lf_min(mapping_count, MOST_MAPPINGS); }

static size_t size_of(const struct mapping *mapping) { return mapping->end - mapping->start; }

// Whether it counts against the memory limit.
static bool is_memory(const struct mapping *mapping) {
  return (mapping->flags & MAP_ANONYMOUS) && (mapping->protection & PROT_WRITE) &&
         !(mapping->flags & MAP_NORESERVE);
}

static void remember(uint8_t *start, uint8_t *end, int protection, int flags) {
  const struct mapping mapping = {start, end, protection, flags};
  if (start >= end)
    return;
  size_t slot = 0;
  while (slot < known() && mappings[slot].start)
    slot++;
  if (slot == known())
    slot = mapping_count++;
  if (slot < MOST_MAPPINGS)
    mappings[slot] = mapping;
  else
    lf_run_fail_reset(LF_RESET_FAILED_PROCESS);
  if (is_memory(&mapping))
    lf_heap_account(end - start);
}

// Returns one of the mappings that the range had a part of.
static struct mapping forget(uint8_t *start, size_t size) {
  uint8_t *end = start + lf_round_up(size, LF_PAGE_BYTES);
  struct mapping found = {0};
  for (size_t slot = 0; slot < known(); slot++) {
    const struct mapping old = mappings[slot];
    if (old.end <= start || old.start >= end)
      continue;
    mappings[slot] = (struct mapping){0};
    found = old;
    if (is_memory(&old))
      lf_heap_account(old.start - old.end);
    remember(old.start, start, old.protection, old.flags);
    remember(end, old.end, old.protection, old.flags);
  }
  return found;
}

static bool is_sealed(const uint8_t *start, size_t size) {
  for (size_t index = 0; index < sealed_count; index++)
    if (start >= sealed[index].start && start + size <= sealed[index].end)
      return true;
  return false;
}

void lf_mappings_forget(void *start, size_t size) { forget(start, size); }

void lf_mappings_add(void *start, size_t size, int protection, int flags) {
  if (start == MAP_FAILED)
    return;
  forget(start, size);
  remember(start, (uint8_t *)start + lf_round_up(size, LF_PAGE_BYTES), protection, flags);
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset) {
  lf_run_charge(MAPPING_FUEL);
  void *start = __real_mmap(at, size, protection, flags, file, offset);
  lf_mappings_add(start, size, protection, flags);
  return start;
}

void *__wrap_mmap64(void *at, size_t size, int protection, int flags, int file, off_t offset) {
  return __wrap_mmap(at, size, protection, flags, file, offset);
}

// A sealed mapping is only hidden, since the next run needs it.
int __wrap_munmap(void *at, size_t size) {
  if (size && is_sealed(at, size) && lf_raw_protect(at, size, PROT_NONE)) {
    has_hidden_sealed = true;
    return 0;
  }
  const int status = __real_munmap(at, size);
  if (status == 0)
    forget(at, size);
  return status;
}

void *__wrap_mremap(void *at, size_t old_size, size_t size, int flags, void *fixed_address) {
  void *moved = __real_mremap(at, old_size, size, flags, fixed_address);
  if (moved != MAP_FAILED) {
    const struct mapping old = forget(at, old_size);
    lf_mappings_add(moved, size, old.protection, old.flags);
  }
  return moved;
}

bool lf_mappings_are_none(void) {
  for (size_t slot = 0; slot < known(); slot++)
    if (mappings[slot].start)
      return false;
  return true;
}

bool lf_mappings_seal(void) {
  sealed = lf_raw_map(NULL, sizeof mappings, PROT_READ | PROT_WRITE, 0);
  for (struct mapping *mapping = mappings; sealed && mapping < mappings + known(); mapping++) {
    const bool is_own =
        (mapping->flags & (MAP_TYPE | MAP_ANONYMOUS)) == (MAP_PRIVATE | MAP_ANONYMOUS);
    if ((mapping->protection & PROT_WRITE) && !is_own)
      return false;
    if (mapping->start)
      sealed[sealed_count++] = *mapping;
    *mapping = (struct mapping){0};
  }
  return sealed;
}

void lf_mappings_visit_sealed(lf_span_visitor *visit) {
  for (size_t index = 0; index < sealed_count; index++)
    if (sealed[index].protection & PROT_WRITE)
      visit(sealed[index].start, size_of(&sealed[index]));
}

// A library's munmap is not wrapped.
static bool restore(const struct mapping *mapping) {
  if (has_hidden_sealed)
    return lf_raw_protect(mapping->start, size_of(mapping), mapping->protection);
  return !lf_raw_call(SYS_msync, (long)mapping->start, (long)size_of(mapping), MS_ASYNC, 0, 0, 0);
}

bool lf_mappings_reset(void) {
  for (size_t slot = 0; slot < known(); slot++)
    if (mappings[slot].start)
      lf_raw_unmap(mappings[slot].start, size_of(&mappings[slot]));
  for (size_t index = 0; index < sealed_count; index++)
    if (!restore(&sealed[index]))
      return false;
  return true;
}
