// Follows heap objects on their way to a use after free at the pursued target.
//
// An object matters if the target uses it, if a variable on the target's slice points into it, or
// if it is allocated or freed where the report says. Its stage counts those facts. The tables keep
// only the latest few, since every free looks through them.
#include "state.h"

enum { RECENT = 8, FOLLOWED_VARIABLES = 16, HASHED = 64 };
enum fact { USED_THEN_FREED, MOVED_THEN_USED, FREED_WHILE_HELD, HELD_AT_TARGET };

extern const char __executable_start[], _end[];

struct pointer {
  uintptr_t value;
  const uintptr_t *cell; // NULL for a local
  unsigned variable;
};

static struct pointer latest[FOLLOWED_VARIABLES]; // by variable; they may point anywhere
static struct pointer by_block[HASHED];           // those that point at a block's start
static bool has_pointers;

static struct dangling {
  struct pointer pointer;
  uint64_t freed_by;
  unsigned stage;
} dangling[RECENT];

static struct use {
  uintptr_t address;
  int64_t fuel; // that was left
} uses[RECENT];

static struct move {
  uintptr_t start, size;
  int64_t fuel;
  uint64_t moved_by;
} moves[RECENT];

static struct allocation {
  const void *block;
  unsigned frames;
} allocations[HASHED];

static unsigned dangling_count, use_count, move_count; // so far; they wrap around the tables

static size_t hash_of(uintptr_t block) { return lf_mix(0, block) % HASHED; }

static void note(enum fact fact, uint64_t context, unsigned variable) {
  lf_watched_note(LF_FEATURE_OBJECT, lf_mix(context, fact << 8 | variable));
}

// A cell that cannot safely be read counts as gone.
static bool still_holds(const struct pointer *pointer) {
  const char *cell = (const char *)pointer->cell;
  if (!cell)
    return latest[pointer->variable].value == pointer->value;
  const bool is_global = cell >= __executable_start && cell < _end;
  return (is_global || lf_heap_is_readable(cell)) && *pointer->cell == pointer->value;
}

void lf_objects_note_allocation(void *block) {
  lf_heap_set_site(block, (uint16_t)lf_mix(0, lf_watched_depth()));
  const unsigned frames = lf_frames_matched[LF_STACK_OF_ALLOCATION];
  struct allocation *entry = &allocations[hash_of((uintptr_t)block)];
  if (frames && frames >= entry->frames)
    *entry = (struct allocation){block, frames};
}

void lf_objects_note_pointer(unsigned variable, uintptr_t value, const uintptr_t *cell) {
  if (variable >= FOLLOWED_VARIABLES)
    return;
  latest[variable] = (struct pointer){value, cell, variable};
  if (cell)
    by_block[hash_of(value)] = latest[variable];
  has_pointers = true;
}

void lf_objects_note_use(uintptr_t address) {
  uses[use_count++ % RECENT] = (struct use){address, leofuzz_fuel};
  for (unsigned index = 0; index < lf_min(move_count, RECENT); index++) {
    if (address - moves[index].start >= moves[index].size)
      continue;
    lf_watched_raise(LF_EXTREME_MOVE_BEFORE_USE, leofuzz_fuel - moves[index].fuel);
    note(MOVED_THEN_USED, moves[index].moved_by, 0);
  }
}

// Of the report's frames, those that the block's allocation and this release match.
static unsigned reported_frames(const void *block) {
  struct allocation *entry = &allocations[hash_of((uintptr_t)block)];
  const unsigned allocated = entry->block == block ? entry->frames : 0;
  entry->frames -= allocated;
  return allocated + lf_frames_matched[LF_STACK_OF_FREE];
}

static bool was_used(uintptr_t start, size_t size, bool is_move) {
  bool is_found = false;
  for (unsigned index = 0; index < lf_min(use_count, RECENT); index++) {
    if (uses[index].address - start >= size)
      continue;
    if (is_move)
      lf_watched_raise(LF_EXTREME_MOVE_AFTER_USE, leofuzz_fuel - uses[index].fuel);
    is_found = true;
  }
  return is_found;
}

static const struct pointer *holder_of(uintptr_t start, size_t size) {
  for (const struct pointer *each = latest; each < latest + FOLLOWED_VARIABLES; each++)
    if (each->value - start < size && still_holds(each))
      return each;
  const struct pointer *hashed = &by_block[hash_of(start)];
  return hashed->value == start && still_holds(hashed) ? hashed : NULL;
}

// `moved` is where realloc puts it, else NULL.
void lf_objects_note_release(const void *block, const void *moved, const void *caller) {
  const uintptr_t start = (uintptr_t)block;
  size_t size = 0;
  if (!lf_heap_size(block, &size))
    return;
  const uint64_t context = lf_watched_context(caller);
  const bool is_used = was_used(start, size, moved);
  const struct pointer *holder = has_pointers ? holder_of(start, size) : NULL;
  const unsigned stage = reported_frames(block) + is_used + (holder != NULL);
  lf_watched_raise(LF_EXTREME_OBJECT_STAGE, stage);
  if (is_used)
    note(USED_THEN_FREED, context, 0);
  if (holder) {
    note(FREED_WHILE_HELD, context, holder->variable);
    dangling[dangling_count++ % RECENT] = (struct dangling){*holder, context, stage};
  }
  if (moved && lf_heap_size(moved, &size))
    moves[move_count++ % RECENT] = (struct move){(uintptr_t)moved, size, leofuzz_fuel, context};
}

void lf_objects_note_arrival(void) {
  for (unsigned index = 0; index < lf_min(dangling_count, RECENT); index++) {
    if (!still_holds(&dangling[index].pointer))
      continue;
    note(HELD_AT_TARGET, dangling[index].freed_by, dangling[index].pointer.variable);
    lf_watched_raise(LF_EXTREME_OBJECT_STAGE, dangling[index].stage + 1);
  }
  dangling_count = 0;
}
