// The program's heap: a bump allocator with AddressSanitizer's red zones, emptied after each run.
//
// It stands in for the sanitizer's allocator, for the program and its libraries alike. A run gets
// the same addresses every time, they stay in the cache, and a bad free needs no new process.
// Freed blocks stay poisoned until the run has used QUARANTINE_BYTES.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../base/shadow.h"
#include "state.h"

#define ARENA_BYTES (UINT64_C(1) << 36)
#define HEADER_MAGIC UINT32_C(0x1e0f0221)

enum {
  MIN_ALIGNMENT = 16,
  COMMIT_STEP_BYTES = 1 << 20,
  ROOMY_BYTES = 4 << 20,        // until a run has used this much, red zones are wide
  WIDE_BYTES = 256,             // at least
  WIDE_SMALL_BLOCKS = 1024,     // with more, a list's nodes leave the cache: a fifth of jq's time
  QUARANTINE_BYTES = 256 << 20, // the sanitizer's default
  LARGE_BYTES = 2 << 20,        // from here on, fresh pages are cheaper than clearing
  LARGE_SLOTS = 512,
  SIZE_CLASSES = 22, // powers of two up to LARGE_BYTES
  FILL_BYTE = 0xbe,  // what the sanitizer puts in the first FILL_BYTES of a block
  FILL_BYTES = 4096,
  SMALL_FUEL = 60,
  LARGE_FUEL = 20000,
};

// Lies in the red zone before its block.
struct header {
  uint32_t magic;
  uint8_t family;
  bool is_live;
  uint16_t site; // a hash of the call that freed it; until then, see lf_heap_set_site
  size_t size;
  size_t capacity;
  struct header *next_freed;
};

// A block with a mapping of its own, and a poisoned page on each side.
struct large {
  uint8_t *block;
  size_t size;
  uint8_t family;
  bool is_live;
};

static struct {
  uint8_t *top;
  int64_t live_bytes;
  struct {
    struct header *oldest, *newest;
  } freed[SIZE_CLASSES];
  size_t large_count, small_count; // the latter of blocks under WIDE_BYTES
  atomic_flag lock;
} heap;

static LF_KEPT uint8_t *arena, *sealed_top, *committed;
static LF_KEPT struct large larges[LARGE_SLOTS];

static LF_KEPT bool is_about_to_seal;
static LF_KEPT bool checks_family, checks_size; // of a block that is released

static void lock(void) {
  while (!__libc_single_threaded && atomic_flag_test_and_set(&heap.lock))
    syscall(SYS_sched_yield);
}

void lf_heap_unlock(void) { atomic_flag_clear_explicit(&heap.lock, memory_order_release); }

// Before the seal the shadow may not exist yet, and no limit applies.
static bool is_sealed(void) { return sealed_top != NULL; }

// By this run.
static size_t used_bytes(void) { return heap.top - (is_sealed() ? sealed_top : arena); }

static bool commit(const uint8_t *end) {
  if (end <= committed)
    return true;
  const size_t size = lf_round_up(end - committed, COMMIT_STEP_BYTES);
  if (committed + size > arena + ARENA_BYTES ||
      !lf_raw_protect(committed, size, PROT_READ | PROT_WRITE))
    return false;
  if (is_sealed())
    lf_shadow_set(committed, size, LF_SHADOW_RED_ZONE);
  committed += size;
  return true;
}

static unsigned size_class(size_t size) { return 63 - __builtin_clzll(size); }

static struct header *bump(size_t size, size_t alignment) {
  if (!arena)
    arena = committed = heap.top = lf_raw_map(NULL, ARENA_BYTES, PROT_NONE, 0);
  const size_t used = used_bytes();
  size_t red_zone = lf_clamp(size / 8, sizeof(struct header), 2048);
  if (is_sealed() && used < ROOMY_BYTES &&
      (size >= WIDE_BYTES || heap.small_count++ < WIDE_SMALL_BLOCKS))
    red_zone = lf_clamp(size, WIDE_BYTES, 4096);
  size_t capacity = lf_round_up(lf_max(size, 1), MIN_ALIGNMENT);
  if (used >= QUARANTINE_BYTES) // so that the block is found again by a request of this size
    capacity = (size_t)2 << size_class(capacity - 1);
  uint8_t *block = (uint8_t *)lf_round_up((uintptr_t)heap.top + red_zone, alignment);
  if (!arena || !commit(block + capacity + LF_PAGE_BYTES))
    return NULL;
  heap.top = block + capacity;
  struct header *header = (struct header *)block - 1;
  header->capacity = capacity;
  return header;
}

static struct header *reuse(size_t size, size_t alignment) {
  if (used_bytes() < QUARANTINE_BYTES || size >= LARGE_BYTES)
    return NULL;
  const unsigned class = size_class(lf_max(size, MIN_ALIGNMENT) - 1) + 1;
  struct header *header = heap.freed[class].oldest;
  if (!header || !header->next_freed) // the newest stays, so that a free is never undone at once
    return NULL;
  heap.freed[class].oldest = header->next_freed;
  if ((uintptr_t)(header + 1) % alignment) // given up, so that it does not block those behind it
    return NULL;
  lf_shadow_set(header + 1, header->capacity, LF_SHADOW_RED_ZONE);
  lf_raw_fill(header + 1, 0, size);
  return header;
}

static void *allocate_small(size_t size, size_t alignment, enum lf_family family) {
  struct header *header = reuse(size, alignment);
  if (!header)
    header = bump(size, alignment);
  if (!header)
    return NULL;
  *header = (struct header){HEADER_MAGIC, family, true, 0, size, header->capacity, NULL};
  if (is_sealed())
    lf_shadow_allow((uint8_t *)(header + 1), size);
  return header + 1;
}

static size_t mapped_bytes(const struct large *large) {
  return lf_round_up(large->size, LF_PAGE_BYTES) + (size_t)2 * LF_PAGE_BYTES;
}

// Only the ends of a large block's shadow are ever written.
static void set_fences(const struct large *large, bool raised) {
  const size_t whole = large->size - large->size % LF_GRANULE_BYTES;
  const uint8_t value = raised ? LF_SHADOW_RED_ZONE : 0;
  lf_shadow_set(large->block - LF_PAGE_BYTES, LF_PAGE_BYTES, value);
  lf_shadow_set(large->block + whole, mapped_bytes(large) - LF_PAGE_BYTES - whole, value);
  if (raised)
    lf_shadow_allow(large->block + whole, large->size - whole);
}

static void unmap_large(const struct large *large) {
  set_fences(large, false);
  lf_raw_unmap(large->block - LF_PAGE_BYTES, mapped_bytes(large));
}

static struct large *free_large_slot(void) {
  if (heap.large_count < LARGE_SLOTS)
    return &larges[heap.large_count++];
  for (struct large *large = larges; large < larges + LARGE_SLOTS; large++)
    if (!large->is_live) {
      unmap_large(large);
      return large;
    }
  return NULL;
}

static void *allocate_large(size_t size, enum lf_family family) {
  struct large large = {.size = size, .family = family, .is_live = true};
  uint8_t *mapping = lf_raw_map(NULL, mapped_bytes(&large), PROT_READ | PROT_WRITE, 0);
  struct large *slot = mapping ? free_large_slot() : NULL;
  if (!slot) {
    if (mapping)
      lf_raw_unmap(mapping, mapped_bytes(&large));
    return NULL;
  }
  large.block = mapping + LF_PAGE_BYTES;
  set_fences(&large, true);
  *slot = large;
  return large.block;
}

// An allocation has met the memory limit.
static void note_excess(void) {
  if (!lf_run_excess)
    lf_run_excess = lf_crash_signature_here();
}

void lf_heap_account(int64_t bytes) {
  heap.live_bytes += bytes;
  if (!is_sealed())
    return;
  // Red zones, rounding and freed blocks make the arena larger than what is live.
  const int64_t limit = 2 * (int64_t)lf_channel->orders.memory_limit_bytes;
  if (heap.live_bytes > limit || (int64_t)used_bytes() > QUARANTINE_BYTES + 2 * limit) {
    note_excess();
    lf_run_end(LF_OUT_OF_MEMORY, 0, __builtin_frame_address(0));
  }
}

void *lf_heap_allocate(size_t size, size_t alignment, enum lf_family family, bool zeroed) {
  if (is_sealed() && size > lf_channel->orders.memory_limit_bytes) {
    note_excess();
    return NULL;
  }
  if (size > ARENA_BYTES || alignment > ARENA_BYTES)
    return NULL;
  const bool is_large =
      is_sealed() && !is_about_to_seal && size >= LARGE_BYTES && alignment <= LF_PAGE_BYTES;
  // Beyond what most runs use, the arena's pages are out of the cache, or not there yet.
  const size_t bytes_per_fuel = used_bytes() < ROOMY_BYTES ? 16 : 1;
  lf_run_charge(is_large ? LARGE_FUEL : SMALL_FUEL + size / bytes_per_fuel);
  lock();
  lf_heap_account((int64_t)size);
  void *block = is_large ? allocate_large(size, family) : NULL;
  if (!block)
    block = allocate_small(size, lf_max(alignment, MIN_ALIGNMENT), family);
  lf_heap_unlock();
  if (block && !zeroed)
    lf_raw_fill(block, FILL_BYTE, lf_min(size, FILL_BYTES));
  return block;
}

static struct header *header_of(const uint8_t *block) {
  if (block < arena + sizeof(struct header) || block >= heap.top ||
      (uintptr_t)block % MIN_ALIGNMENT)
    return NULL;
  struct header *header = (struct header *)block - 1;
  return header->magic == HEADER_MAGIC && header->is_live ? header : NULL;
}

static struct large *large_of(const uint8_t *block) {
  for (struct large *large = larges; large < larges + heap.large_count; large++)
    if (large->block == block && large->is_live)
      return large;
  return NULL;
}

bool lf_heap_size(const void *block, size_t *size) {
  const struct header *header = header_of(block);
  const struct large *large = header ? NULL : large_of(block);
  if (header || large)
    *size = header ? header->size : large->size;
  return header || large;
}

void lf_heap_set_site(void *block, uint16_t site) {
  struct header *header = header_of(block);
  if (header)
    header->site = site;
}

bool lf_heap_site(const void *block, uint16_t *site) {
  const struct header *header = header_of(block);
  *site = header ? header->site : 0;
  return header;
}

bool lf_heap_is_readable(const void *address) {
  return (const uint8_t *)address >= arena && (const uint8_t *)address < heap.top &&
         !(LF_SANITIZER && *lf_shadow_of(address));
}

// Between two large blocks, the kernel moves the pages and touches none.
void lf_heap_move(void *to, void *from, size_t size) {
  lock();
  const struct large *target = size >= LARGE_BYTES ? large_of(to) : NULL;
  const struct large *source = target ? large_of(from) : NULL;
  const bool is_moved =
      source &&
      syscall(SYS_mremap, source->block - LF_PAGE_BYTES, mapped_bytes(source), mapped_bytes(target),
              MREMAP_MAYMOVE | MREMAP_FIXED, target->block - LF_PAGE_BYTES) != -1;
  if (is_moved) // before another thread maps something there
    lf_raw_map(source->block - LF_PAGE_BYTES, mapped_bytes(source), PROT_NONE, MAP_FIXED);
  lf_heap_unlock();
  lf_run_charge(size < LARGE_BYTES ? size / 8 : is_moved ? size / 64 : size);
  if (!is_moved)
    lf_raw_copy(to, from, size);
}

// A hash of the call that freed it; else 0.
static uint16_t freer_of(const void *address) {
  if (!LF_SANITIZER)
    return 0;
  const uint8_t *block = (const uint8_t *)((uintptr_t)address & -(uintptr_t)LF_GRANULE_BYTES);
  if (block < sealed_top || block >= heap.top || (uint8_t)*lf_shadow_of(block) != LF_SHADOW_FREED)
    return 0;
  while ((uint8_t)*lf_shadow_of(block - 1) == LF_SHADOW_FREED)
    block -= LF_GRANULE_BYTES;
  return ((const struct header *)block - 1)->site;
}

void lf_heap_crash_at(const void *address) { lf_crash_freed_by(freer_of(address)); }

static void release_small(struct header *header, const void *caller) {
  header->is_live = false;
  header->site = (uint16_t)(uintptr_t)caller;
  if (!is_sealed())
    return;
  lf_shadow_set(header + 1, lf_round_up(header->size, LF_GRANULE_BYTES), LF_SHADOW_FREED);
  const unsigned class = lf_min(size_class(header->capacity), SIZE_CLASSES - 1);
  if (heap.freed[class].newest)
    heap.freed[class].newest->next_freed = header;
  else
    heap.freed[class].oldest = header;
  heap.freed[class].newest = header;
}

// Its addresses stay reserved, so a later use faults.
static void release_large(struct large *large) {
  large->is_live = false;
  lf_raw_map(large->block - LF_PAGE_BYTES, mapped_bytes(large), PROT_NONE, MAP_FIXED);
}

void lf_heap_release(void *block, enum lf_family family, size_t size, const void *caller) {
  lock();
  struct header *header = header_of(block);
  struct large *large = header ? NULL : large_of(block);
  if (!header && !large)
    lf_heap_crash_at(block); // freed twice, or never allocated
  const size_t actual_size = header ? header->size : large->size;
  if ((checks_family && family != (header ? header->family : large->family)) ||
      (checks_size && size != LF_ANY_SIZE && lf_max(size, 1) != actual_size))
    lf_crash();
  heap.live_bytes -= (int64_t)actual_size;
  if (header)
    release_small(header, caller);
  else
    release_large(large);
  lf_heap_unlock();
}

// LeoFuzz spells the options, so a plain search finds one.
static bool is_checked(const char *switched_off) {
  const char *options = getenv("ASAN_OPTIONS");
  return !(options && strstr(options, switched_off)) && LF_SANITIZER;
}

void lf_heap_prepare_to_seal(void) { is_about_to_seal = true; }

uint8_t *lf_heap_seal(size_t *used) {
  checks_family = is_checked("alloc_dealloc_mismatch=0");
  checks_size = is_checked("new_delete_type_mismatch=0");
  is_about_to_seal = false;
  *used = heap.top - arena;
  if (!is_sealed()) // blocks from after the first seal keep their red zones
    lf_shadow_set(arena, *used, 0);
  sealed_top = heap.top;
  heap.small_count = 0;
  lf_shadow_set(sealed_top, committed - sealed_top, LF_SHADOW_RED_ZONE);
  return arena;
}

// Leaves `heap` itself, and the sealed blocks with their shadow, to the snapshot.
void lf_heap_reset(void) {
  for (size_t index = 0; index < heap.large_count; index++)
    unmap_large(&larges[index]);
  lf_raw_fill(sealed_top, 0, heap.top - sealed_top);
  lf_shadow_set(sealed_top, heap.top - sealed_top, LF_SHADOW_RED_ZONE);
}
