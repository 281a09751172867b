// Saves and restores the writable data and thread-locals of the program and all its libraries.
//
// This is what resets getopt, rand, strtok, stdio, the environment, atexit, locales, time zones
// and iostreams: they are data in the C and C++ libraries. Left out are the dynamic linker and the
// sanitizer, which is linked as a shared library for that reason. Red zones are copied like any
// other bytes; of the shadow, only that of the heap and of live fake frames is saved.
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../base/shadow.h"
#include "state.h"

enum {
  MOST_REGIONS = 2048,
  SPARSE_FROM_BYTES = 32 << 10, // below this, copying beats asking which pages are in use
  PAGES_PER_QUERY = 4096,
  MANY_PAGES = 64, // from here on, asking which pages were written beats comparing them
  FUEL_PER_QUERIED_PAGE = 20,
  MOST_IDLE_PAGES = 512, // pages that only earlier runs touched; each costs a comparison
};

struct span {
  uint8_t *start, *end;
};

struct region {
  uint8_t *start, *copy;
  size_t size;
  bool is_sparse;    // whole pages of zero-initialised data, of which a run touches few
  size_t used_pages; // of those, as it was saved
};

extern uint8_t __start_leofuzz_kept[], __stop_leofuzz_kept[];
extern uint8_t __start_asan_globals[] __attribute__((weak));
extern uint8_t __stop_asan_globals[] __attribute__((weak));

static LF_KEPT struct region *regions;
static LF_KEPT size_t region_count;

// A worker shares each page with the process that took the snapshot, until it writes to it.
static bool find_written(const uint8_t *start, size_t pages, unsigned char *is_written) {
  const uint64_t swapped_or_exclusive = UINT64_C(1) << 62 | UINT64_C(1) << 56;
  uint64_t entries[PAGES_PER_QUERY];
  const long size = (long)(pages * sizeof *entries);
  const long offset = (long)((uintptr_t)start / LF_PAGE_BYTES * sizeof *entries);
  const long file = lf_raw_call(SYS_open, (long)"/proc/self/pagemap", O_RDONLY, 0, 0, 0, 0);
  if (file < 0)
    return false;
  const bool is_known = lf_raw_call(SYS_pread64, file, (long)entries, size, offset, 0, 0) == size;
  close((int)file);
  for (size_t page = 0; is_known && page < pages; page++)
    is_written[page] = (entries[page] & swapped_or_exclusive) != 0; // NOLINT: the kernel filled it
  return is_known;
}

static void find_used(const uint8_t *start, size_t pages, unsigned char *is_used) {
  if (syscall(SYS_mincore, start, pages * LF_PAGE_BYTES, is_used) != 0)
    lf_raw_fill(is_used, 1, pages);
}

// Copies the pages in use that differ, and counts those that did not.
static size_t copy_sparse(struct region *region, bool saving) {
  const bool is_full = !saving && region->used_pages >= MANY_PAGES;
  size_t idle = 0;
  unsigned char in_use[PAGES_PER_QUERY];
  for (size_t done = 0; done < region->size; done += (size_t)PAGES_PER_QUERY * LF_PAGE_BYTES) {
    const size_t pages = lf_min((region->size - done) / LF_PAGE_BYTES, PAGES_PER_QUERY);
    if (!(is_full && find_written(region->start + done, pages, in_use)))
      find_used(region->start + done, pages, in_use);
    for (size_t page = 0; page < pages; page++) {
      if (!(in_use[page] & 1))
        continue;
      region->used_pages += saving;
      uint8_t *live = region->start + done + page * LF_PAGE_BYTES;
      uint8_t *copy = region->copy + done + page * LF_PAGE_BYTES;
      if (lf_raw_compare(live, copy, LF_PAGE_BYTES) == 0)
        idle++;
      else
        lf_raw_copy(saving ? copy : live, saving ? live : copy, LF_PAGE_BYTES);
    }
  }
  return idle;
}

static void add_region(uint8_t *start, const uint8_t *end, bool is_sparse) {
  if (start >= end)
    return;
  const size_t size = end - start;
  // At the same offset in its page, for aligned copying.
  const size_t offset = (uintptr_t)start % LF_PAGE_BYTES;
  uint8_t *copy = lf_raw_map(NULL, offset + size, PROT_READ | PROT_WRITE, 0);
  if (!copy || region_count == MOST_REGIONS)
    lf_raw_fail("snapshot the program's data");
  regions[region_count++] = (struct region){start, copy + offset, size, is_sparse, 0};
}

static void add_data(struct span data, bool starts_as_zero) {
  uint8_t *first_page = (uint8_t *)lf_round_up((uintptr_t)data.start, LF_PAGE_BYTES);
  uint8_t *last_page = (uint8_t *)((uintptr_t)data.end & -(uintptr_t)LF_PAGE_BYTES);
  if (!starts_as_zero || data.end - data.start < SPARSE_FROM_BYTES) {
    add_region(data.start, data.end, false);
    return;
  }
  add_region(data.start, first_page, false);
  add_region(first_page, last_page, true);
  add_region(last_page, data.end, false);
}

static void add_except(struct span data, bool starts_as_zero, const struct span *holes,
                       size_t hole_count) {
  if (data.start >= data.end)
    return;
  if (hole_count == 0) {
    add_data(data, starts_as_zero);
    return;
  }
  const struct span before = {data.start, holes->start < data.end ? holes->start : data.end};
  const struct span after = {holes->end > data.start ? holes->end : data.start, data.end};
  add_except(before, starts_as_zero, holes + 1, hole_count - 1);
  add_except(after, starts_as_zero, holes + 1, hole_count - 1);
}

static struct span span_of(const struct dl_phdr_info *module, const ElfW(Phdr) * segment) {
  uint8_t *start = (uint8_t *)(module->dlpi_addr + segment->p_vaddr);
  return (struct span){start, start + segment->p_memsz};
}

static int add_module(struct dl_phdr_info *module, size_t size, void *unused) {
  (void)size, (void)unused;
  if (module->dlpi_addr == getauxval(AT_BASE) || strstr(module->dlpi_name, "libclang_rt."))
    return 0;
  struct span holes[] = {
      {NULL, NULL}, // made read-only after relocation
      {__start_leofuzz_kept, __stop_leofuzz_kept},
      {__start_asan_globals, __stop_asan_globals},
      {leofuzz_edges, leofuzz_edges + lf_map_bytes(leofuzz_edges_count)},
      {leofuzz_probes, leofuzz_probes + lf_map_bytes(leofuzz_probes_count)},
  };
  const ElfW(Phdr) *first = module->dlpi_phdr, *end = first + module->dlpi_phnum;
  for (const ElfW(Phdr) *segment = first; segment < end; segment++)
    if (segment->p_type == PT_GNU_RELRO)
      holes[0] = span_of(module, segment);
  for (const ElfW(Phdr) *segment = first; segment < end; segment++) {
    uint8_t *thread_locals = module->dlpi_tls_data;
    if (segment->p_type == PT_TLS && thread_locals)
      add_region(thread_locals, thread_locals + segment->p_memsz, false);
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
      continue;
    const struct span all = span_of(module, segment);
    uint8_t *zeros = all.start + segment->p_filesz;
    add_except((struct span){all.start, zeros}, false, holes, LF_COUNT(holes));
    add_except((struct span){zeros, all.end}, true, holes, LF_COUNT(holes));
  }
  return 0;
}

static void add_memory(uint8_t *start, size_t size) {
  add_data((struct span){start, start + size}, true);
}

static void add_with_shadow(uint8_t *start, size_t size) {
  add_memory(start, size);
  if (LF_SANITIZER)
    add_memory((uint8_t *)lf_shadow_of(start), size / LF_GRANULE_BYTES);
}

void lf_snapshot_take(void) {
  if (!regions)
    regions = lf_raw_map(NULL, MOST_REGIONS * sizeof *regions, PROT_READ | PROT_WRITE, 0);
  region_count = 0;
  size_t heap_bytes = 0;
  uint8_t *heap = lf_heap_seal(&heap_bytes);
  add_with_shadow(heap, heap_bytes);
  lf_fake_stack_visit_live(add_with_shadow);
  lf_mappings_visit_sealed(add_memory);
  dl_iterate_phdr(add_module, NULL);
  for (struct region *region = regions; region < regions + region_count; region++)
    if (region->is_sparse)
      copy_sparse(region, true);
    else
      lf_raw_copy(region->copy, region->start, region->size);
}

uint64_t lf_snapshot_cost(void) {
  uint64_t cost = 0;
  for (const struct region *region = regions; region < regions + region_count; region++)
    if (region->is_sparse)
      cost += region->size / LF_PAGE_BYTES * FUEL_PER_QUERIED_PAGE +
              lf_min(region->used_pages, MANY_PAGES) * LF_PAGE_BYTES / LF_COPIED_BYTES_PER_FUEL;
    else
      cost += region->size / LF_COPIED_BYTES_PER_FUEL;
  return cost;
}

static size_t count_used(const struct region *region) {
  size_t used = 0;
  unsigned char in_use[PAGES_PER_QUERY];
  for (size_t done = 0; done < region->size; done += (size_t)PAGES_PER_QUERY * LF_PAGE_BYTES) {
    const size_t pages = lf_min((region->size - done) / LF_PAGE_BYTES, PAGES_PER_QUERY);
    find_used(region->start + done, pages, in_use);
    for (size_t page = 0; page < pages; page++)
      used += in_use[page] & 1; // NOLINT: the kernel filled it
  }
  return used;
}

// Each is written, and then compared. Fuel misses both, where one memset clears a large global.
uint64_t lf_snapshot_cost_of_new_pages(void) {
  uint64_t pages = 0;
  for (const struct region *region = regions; region < regions + region_count; region++)
    if (region->is_sparse)
      pages += lf_max(count_used(region), region->used_pages) - region->used_pages;
  return 2 * pages * LF_PAGE_BYTES / LF_COPIED_BYTES_PER_FUEL;
}

bool lf_snapshot_restore(void) {
  size_t idle_pages = 0;
  for (struct region *region = regions; region < regions + region_count; region++)
    if (region->is_sparse)
      idle_pages += copy_sparse(region, false);
    else
      lf_raw_copy(region->start, region->copy, region->size);
  static LF_KEPT size_t usual_idle_pages = SIZE_MAX;
  usual_idle_pages = lf_min(usual_idle_pages, idle_pages);
  return idle_pages - usual_idle_pages <= MOST_IDLE_PAGES;
}
