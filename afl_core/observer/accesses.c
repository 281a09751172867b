// Measures a watched access's room in its object, and finds the store that has made it bad.
#include "observer.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

// AddressSanitizer's, on x86-64 Linux. afl_core/runtime/base/shadow.h describes the shadow.
enum { GRANULE = 8, SHADOW_OFFSET = 0x7fff8000, HEAP_RED_ZONE = 0xfa, FRAME_START = 0xf1 };
static const uintptr_t HIGH_MEMORY_START = 0x10007fff8000, HIGH_MEMORY_END = 0x7ffffffff000;

enum { FARTHEST_BYTES = 64 << 10 }; // more room than this is not measured
static const uint64_t UNKNOWN = UINT64_MAX;

static bool has_shadow(uintptr_t address) {
  return (address >= LF_OBSERVER_PAGE_BYTES && address < SHADOW_OFFSET) ||
         (address >= HIGH_MEMORY_START && address < HIGH_MEMORY_END);
}

static uint8_t shadow_of(uintptr_t address) {
  return has_shadow(address) ? *(const uint8_t *)(address / GRANULE + SHADOW_OFFSET) : FRAME_START;
}

bool lf_is_allowed(uintptr_t address) {
  const uint8_t shadow = shadow_of(address);
  return !shadow || (shadow < GRANULE && address % GRANULE < shadow);
}

// Only a run that is known to crash pays for asking the kernel, which reads the mask before it
// refuses the request. The heap's unused parts are mapped, and cannot be read.
static bool is_valid(uintptr_t address) {
  if (!lf_is_allowed(address) || !lf_observer.header->blames)
    return lf_is_allowed(address);
  const int error = errno;
  (void)syscall(SYS_rt_sigprocmask, -1L, address - address % GRANULE, NULL, (long)GRANULE);
  const bool is_readable = errno != EFAULT;
  errno = error;
  return is_readable;
}

bool lf_is_within(uintptr_t address) { return is_valid(address) || is_valid(address - 1); }

// From an allowed byte. What ends where a frame starts is no object that the sanitizer knows.
static uint64_t room_at(uintptr_t address) {
  for (uintptr_t at = address - address % GRANULE; at < address + FARTHEST_BYTES; at += GRANULE) {
    const uint8_t shadow = shadow_of(at);
    if (shadow)
      return shadow == FRAME_START ? UNKNOWN : at + (shadow < GRANULE ? shadow : 0) - address;
  }
  return UNKNOWN;
}

static uint32_t mover_at(uintptr_t address) {
  uintptr_t start = address - address % GRANULE;
  while (address - start < FARTHEST_BYTES && !shadow_of(start - GRANULE))
    start -= GRANULE;
  return shadow_of(start - GRANULE) == HEAP_RED_ZONE ? lf_mover_of(start) : 0;
}

struct access {
  const struct lf_observed_site *about;
  uintptr_t address, base; // of an index, `base` is the first element
  int64_t number;          // the index or the length
  lf_label base_label, number_label;
};

static int64_t steps_of(lf_label label) { return (int64_t)label >> LF_STEPS_SHIFT; }

// How many elements or bytes fit, or -1.
static int64_t bound_of(const struct access *access) {
  const uint32_t kind = access->about->kind;
  const bool is_index = kind == LF_KIND_INDEX || kind == LF_KIND_ELEMENT;
  if (is_index && access->about->count)
    return access->about->count;
  const uintptr_t start = is_index ? access->base : access->address;
  const uint64_t room = is_valid(start) ? room_at(start) : UNKNOWN;
  const uint64_t unit = is_index && access->about->size ? access->about->size : 1;
  return room == UNKNOWN ? -1 : (int64_t)(room / unit);
}

static uint32_t maker_of(lf_label label) {
  const uint32_t origin = lf_origin_of(label);
  return label & LF_SOURCE_ALTERED || origin == LF_ORIGIN_MASK ? 0 : origin;
}

// A cursor at the very end is sound, and what reads on from there has a fault of its own.
static struct lf_blame blame_index(const struct access *access) {
  const int64_t bound = bound_of(access);
  const int64_t index = access->number - access->about->constant - steps_of(access->number_label);
  const uint64_t array = maker_of(access->base_label);
  return (struct lf_blame){
      .store = index < 0 || (bound >= 0 && index > bound) ? maker_of(access->number_label) : 0,
      .is_index = 1,
      .array = array ? array << 32 : access->about->variables[0],
  };
}

// An element's site keeps the blame for its latest bad address.
static struct lf_blame *blame_kept_at(uint64_t site) {
  return &lf_observer.observations[site].blame;
}

static struct lf_blame blame(const struct access *access) {
  if (lf_is_within(access->base - steps_of(access->base_label)))
    return access->about->kind == LF_KIND_INDEX ? blame_index(access) : (struct lf_blame){0};
  const uint32_t maker = maker_of(access->base_label);
  if (leofuzz_observed_sites[maker].kind == LF_KIND_ELEMENT)
    return *blame_kept_at(maker);
  return (struct lf_blame){.store = maker};
}

// `data + position` passes the blame on, if a field or a global has held the bad position.
lf_label leofuzz_observe_element(uint64_t site, uintptr_t address, uintptr_t base,
                                 lf_label base_label, int64_t index, lf_label index_label) {
  const lf_label sources = lf_made_at(0, base_label | index_label);
  if (!lf_observer.header->blames || lf_is_within(address) || !lf_is_within(base))
    return sources;
  const struct lf_blame found = blame_index(&(struct access){&leofuzz_observed_sites[site], address,
                                                             base, index, base_label, index_label});
  if (!found.store || leofuzz_observed_sites[found.store].traits & LF_TRAIT_LOCAL)
    return sources;
  *blame_kept_at(site) = found;
  return lf_made_at(site, sources);
}

static void measure(uint64_t site, const struct access *access) {
  const uint32_t kind = access->about->kind;
  const uint64_t size = kind == LF_KIND_POINTER || kind == LF_KIND_INDEX ? access->about->size
                                                                         : (uint64_t)access->number;
  const bool is_sound = is_valid(access->address);
  if (!is_sound && !size && !lf_observer.header->blames)
    return; // a library is often given a null pointer, or the end of a buffer
  const int64_t bound = bound_of(access);
  uint64_t room = UNKNOWN;
  if (bound >= 0 && kind == LF_KIND_INDEX)
    room = access->number < bound ? (uint64_t)(bound - access->number - 1) * size : 0;
  else if (bound >= 0)
    room = (uint64_t)bound > size ? bound - size : 0;
  if (!is_sound && lf_observer.header->blames)
    lf_observer.header->blame = blame(access);
  struct lf_observation *all = &lf_observer.observations[site];
  if (is_sound && !all->moved_by)
    all->moved_by = mover_at(access->address);
  const bool is_bad = !is_sound || (kind != LF_KIND_INDEX && bound >= 0 && size > (uint64_t)bound);
  const int64_t value = kind == LF_KIND_POINTER ? bound : access->number;
  struct lf_observation *seen = lf_note_pass(site, is_bad, value, room);
  if (!seen)
    return;
  seen->values[0] = access->number, seen->values[1] = bound;
  seen->labels[0] = access->base_label, seen->labels[1] = access->number_label;
}

void leofuzz_observe_access(uint64_t site, uintptr_t address, uintptr_t base, lf_label base_label,
                            int64_t number, lf_label number_label) {
  if (!lf_observer.is_watched[site])
    return;
  const struct lf_observed_site *about = &leofuzz_observed_sites[site];
  if (about->kind == LF_KIND_PRINTED && !address)
    return; // the C library prints "(null)"
  if (about->kind == LF_KIND_STRING || about->kind == LF_KIND_PRINTED) {
    while (lf_is_allowed(address + number) && *(const char *)(address + number))
      ++number;
    ++number;
  }
  measure(site, &(struct access){about, address, base, number, base_label, number_label});
}
