// Carries labels through memory and calls. Locals keep theirs in variables that the pass adds.
//
// Memory's are in a table without chains, so some get lost. An entry counts only while its address
// still has its value, since libraries write without telling.
#include "observer.h"

#include <stdlib.h>

enum { CELLS = 1 << 19, MOST_COPIED_BYTES = 64, MOST_FORGOTTEN_BYTES = 1024 }; // guesses

static const uintptr_t MOVED = UINT64_C(1) << 63; // in a key: it stands for a block, not a value
static const uint64_t BLAMELESS = LF_ORIGIN_MASK;

static struct cell {
  uintptr_t address;
  uint64_t value;
  lf_label label;
} cells[CELLS];

static _Thread_local struct {
  uintptr_t callee, returner;
  lf_label parameters[LF_LABELLED_PARAMETERS], result;
} calls;

static struct cell *cell_of(uintptr_t address) {
  return &cells[(address + (address / CELLS) * 40503) % CELLS];
}

lf_label leofuzz_observe_load(uintptr_t address, uint64_t value) {
  const struct cell *cell = cell_of(address);
  if (cell->address == address && cell->value == value)
    return cell->label;
  const lf_label source = lf_source_at(address);
  return source && lf_source_at(value) ? lf_source_at(value) : source; // argv[1] is its string
}

// A field's first null or constant is its default. It is the uses that are at fault then.
static bool is_default(const struct lf_observed_site *about, uintptr_t address, uint64_t value) {
  const bool is_null = about->traits & LF_TRAIT_POINTERS && !value;
  const struct cell *cell = cell_of(address);
  const bool replaces = address && cell->address == address && cell->value && cell->value != value;
  return (is_null || about->traits & LF_TRAIT_CONSTANT) && !replaces;
}

static lf_label stored(uint64_t site, uintptr_t address, uint64_t value, lf_label label) {
  const struct lf_observed_site *about = &leofuzz_observed_sites[site];
  const bool is_step = about->traits & LF_TRAIT_STEP, blames = lf_observer.header->blames;
  if (lf_origin_of(label) && !(label & LF_SOURCE_ALTERED) && (blames || !is_step))
    return is_step ? label + ((uint64_t)about->constant << LF_STEPS_SHIFT) : label;
  return lf_made_at(blames && (is_step || is_default(about, address, value)) ? BLAMELESS : site,
                    label);
}

// `address` is 0 for a local, whose label the caller keeps.
lf_label leofuzz_observe_store(uint64_t site, uintptr_t address, uint64_t value, lf_label label) {
  label = stored(site, address, value, label);
  if (address)
    *cell_of(address) = (struct cell){address, value, label};
  return label;
}

// With `from` 0, the bytes are new or filled.
void leofuzz_observe_copy(uintptr_t to, uintptr_t from, uint64_t size) {
  for (uint64_t each = 0; each < size && each < MOST_FORGOTTEN_BYTES; ++each) {
    const struct cell *source = cell_of(from + each);
    struct cell *cell = cell_of(to + each);
    if (from && size <= MOST_COPIED_BYTES && source->address == from + each)
      *cell = (struct cell){to + each, source->value, source->label};
    else if (cell->address == to + each)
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
    *cell_of(result | MOVED) = (struct cell){result | MOVED, 0, site};
  if (lf_observer.header->blames)
    return blamed_result(label, result);
  return lf_origin_of(label) ? label : lf_made_at(site, label);
}

uint32_t lf_mover_of(uintptr_t block) {
  const struct cell *cell = cell_of(block | MOVED);
  return cell->address == (block | MOVED) ? cell->label : 0;
}
