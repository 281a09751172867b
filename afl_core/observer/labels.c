// Carries labels through memory and calls. Locals keep theirs in variables that the pass adds.
//
// Memory's are in a table without chains, so some get lost. An entry counts only while its address
// still has its value, since libraries write without telling.
#include "observer.h"

#include <stdlib.h>

// A cell for each byte doubled the time of runs, through cache misses. The rest are guesses.
enum { CELL_BYTES = 4, CELLS = 1 << 19, MOST_COPIED_BYTES = 64, MOST_FORGOTTEN_BYTES = 1024 };
enum { MOVED_BLOCKS = 4093, LONGEST_STRIDE = 1 << 20 };

static const uint64_t BLAMELESS = LF_ORIGIN_MASK;

static struct cell {
  uint32_t address, value; // folded
  lf_label label;
} cells[CELLS], moved_blocks[MOVED_BLOCKS];

static _Thread_local struct {
  uintptr_t callee, returner;
  lf_label parameters[LF_LABELLED_PARAMETERS], result;
} calls;

static uint32_t folded(uint64_t word) { return word + (word >> 32) * 0x9e3779b4U; }

static struct cell *cell_of(uintptr_t address) {
  const uintptr_t place = address / CELL_BYTES;
  return &cells[(place + place / CELLS * 40503) % CELLS];
}

lf_label leofuzz_observe_load(uintptr_t address, uint64_t value) {
  const struct cell *cell = cell_of(address);
  if (cell->address == folded(address) && cell->value == folded(value))
    return cell->label;
  const lf_label source = lf_source_at(address);
  return source && lf_source_at(value) ? lf_source_at(value) : source; // argv[1] is its string
}

// A field's first null or constant is its default. It is the uses that are at fault then.
static bool is_default(const struct lf_observed_site *about, uintptr_t address, uint64_t value) {
  const bool is_null = about->traits & LF_TRAIT_POINTERS && !value;
  const struct cell *cell = cell_of(address);
  const bool replaces =
      address && cell->address == folded(address) && cell->value && cell->value != folded(value);
  return (is_null || about->traits & LF_TRAIT_CONSTANT) && !replaces;
}

static lf_label stored(uint64_t site, uintptr_t address, uint64_t value, lf_label label) {
  const struct lf_observed_site *about = &leofuzz_observed_sites[site];
  const bool is_step = about->traits & LF_TRAIT_STEP, blames = lf_observer.header->blames;
  // A field that gets an element's address is a cursor in its own right.
  if (blames && !(about->traits & (LF_TRAIT_LOCAL | LF_TRAIT_RELAYS)) &&
      lf_origin_of(label) != BLAMELESS &&
      leofuzz_observed_sites[lf_origin_of(label)].kind == LF_KIND_ELEMENT)
    label &= LF_SOURCE_ALL;
  if (lf_origin_of(label) && !(label & LF_SOURCE_ALTERED) && (blames || !is_step))
    return is_step ? label + ((uint64_t)about->constant << LF_STEPS_SHIFT) : label;
  const bool is_blameless =
      blames && (is_step || about->traits & LF_TRAIT_RELAYS || is_default(about, address, value));
  return lf_made_at(is_blameless ? BLAMELESS : site, label);
}

// Before the store of `from + n`, which is not at fault if `from` was bad already. An index has no
// bounds yet, so the larger of the two parts decides.
lf_label leofuzz_observe_move(uint64_t is_pointer, int64_t from, lf_label from_label, int64_t to,
                              lf_label label) {
  if (!lf_observer.header->blames)
    return label;
  const int64_t step = (int64_t)((uint64_t)to - (uint64_t)from);
  const uint64_t stride = step < 0 ? -(uint64_t)step : (uint64_t)step;
  if (is_pointer ? lf_is_within(from) : stride >= (from < 0 ? -(uint64_t)from : (uint64_t)from))
    return label;
  if (!lf_origin_of(from_label) || from_label & LF_SOURCE_ALTERED || stride > LONGEST_STRIDE)
    return lf_made_at(BLAMELESS, label);
  return from_label + ((uint64_t)step << LF_STEPS_SHIFT);
}

// `address` is 0 for a local, whose label the caller keeps.
lf_label leofuzz_observe_store(uint64_t site, uintptr_t address, uint64_t value, lf_label label) {
  label = stored(site, address, value, label);
  if (address)
    *cell_of(address) = (struct cell){folded(address), folded(value), label};
  return label;
}

// With `from` 0, the bytes are new or filled.
void leofuzz_observe_copy(uintptr_t to, uintptr_t from, uint64_t size) {
  const bool copies = from && size <= MOST_COPIED_BYTES;
  for (uint64_t each = 0; each < size && each < MOST_FORGOTTEN_BYTES; each += CELL_BYTES) {
    const struct cell *source = copies ? cell_of(from + each) : NULL;
    struct cell *cell = cell_of(to + each);
    if (source && source->address == folded(from + each))
      *cell = (struct cell){folded(to + each), source->value, source->label};
    else if (cell->address / CELL_BYTES == folded(to + each) / CELL_BYTES)
      cell->address = 0;
  }
}

void leofuzz_observe_call(uintptr_t callee, lf_label a, lf_label b, lf_label c, lf_label d,
                          lf_label e) {
  const lf_label given[LF_LABELLED_PARAMETERS] = {a, b, c, d, e};
  calls.callee = callee;
  for (unsigned each = 0; each < LF_LABELLED_PARAMETERS; ++each)
    calls.parameters[each] = given[each];
}

// The first parameter is asked for last.
lf_label leofuzz_observe_parameter(uintptr_t self, uint64_t position) {
  const lf_label label = calls.callee == self ? calls.parameters[position] : 0;
  if (position == 0)
    calls.callee = 0;
  return label;
}

void leofuzz_observe_return(uintptr_t self, lf_label label) {
  calls.returner = self, calls.result = label;
}

// Many unrelated callers share a function's locals and its null, so those are not blamed.
static lf_label blamed_result(lf_label label, uint64_t result) {
  const uint32_t origin = lf_origin_of(label);
  if (origin == BLAMELESS || !result || leofuzz_observed_sites[origin].traits & LF_TRAIT_LOCAL)
    return label & LF_SOURCE_ALL;
  return label;
}

// `first` is the call's first argument, with its label.
lf_label leofuzz_observe_result(uint64_t site, uintptr_t callee, uint64_t result, uint64_t first,
                                lf_label first_label) {
  const struct lf_observed_site *about = &leofuzz_observed_sites[site];
  lf_label label = calls.returner == callee ? calls.result : about->sources;
  calls.returner = 0;
  if (about->traits & LF_TRAIT_PURE)
    label |= lf_source_at(first) ? lf_source_at(first) : first_label & LF_SOURCE_ALL;
  if (callee == (uintptr_t)realloc && first && result)
    moved_blocks[result % MOVED_BLOCKS] = (struct cell){folded(result), 0, site};
  if (lf_observer.header->blames)
    return blamed_result(label, result);
  return lf_origin_of(label) ? label : lf_made_at(site, label);
}

uint32_t lf_mover_of(uintptr_t block) {
  const struct cell *cell = &moved_blocks[block % MOVED_BLOCKS];
  return cell->address == folded(block) ? cell->label : 0;
}
