#include "checksums.h"

#include <stdlib.h>
#include <string.h>

// Guesses.
enum {
  MOST_SUSPECTS = 4,  // in one input
  MOST_HEARINGS = 4,  // of one comparison, in different inputs
  FEWEST_SOURCES = 3, // bytes that are seen to change its value
  MOST_LOGS = 8,      // for one repair
  LEAST_VALUE = 256,  // a smaller one is anywhere in an input
};

// How a comparison's operand is stored in the input.
struct field {
  uint8_t width;
  bool is_reversed, is_left;
  bool blocks; // most comparisons behind it are lost if it fails
};

struct checksums {
  struct lf_table hearings; // by site
  struct lf_table fields;   // by site, of those that are checksums: an index in `all`
  struct field *all;
  uint32_t count;
};

static void free_checksums(void *data) {
  struct checksums *checksums = data;
  lf_table_free(&checksums->hearings);
  lf_table_free(&checksums->fields);
  free(checksums->all);
}

static struct checksums *checksums_of(struct lf_engine *engine) {
  static const struct lf_stage_type type = {sizeof(struct checksums), free_checksums};
  return lf_stage_data(engine, &type);
}

bool lf_checksums_are_known(struct lf_engine *engine) { return checksums_of(engine)->count; }

static uint64_t key_of(const struct lf_comparison *entry) { return lf_mix(0, entry->site); }

static const struct field *field_of(const struct checksums *checksums,
                                    const struct lf_comparison *entry,
                                    enum lf_checksum_kinds kinds) {
  const uint64_t *index = lf_table_find(&checksums->fields, key_of(entry));
  const struct field *field = index ? &checksums->all[*index] : NULL;
  return field && (kinds == LF_ALL_CHECKSUMS || field->blocks) ? field : NULL;
}

struct log {
  const struct lf_comparison *entries, *end;
};

static struct log log_of(struct lf_engine *engine, struct lf_bytes input, uint64_t cost) {
  struct lf_runner *runner = &engine->runner;
  uint32_t count = 0;
  const struct lf_comparison *entries = lf_runner_log_briefly(runner, input, cost, &count);
  return entries ? (struct log){entries, entries + count} : (struct log){0};
}

static bool may_be_checksum(const struct lf_comparison *entry) {
  return !(entry->flags & ~LF_COMPARES_BYTES) && entry->left.length == entry->right.length &&
         entry->left.length >= 2 && entry->left.length <= LF_OPERAND_BYTES;
}

static bool are_equal(const struct lf_operand *a, const struct lf_operand *b) {
  return memcmp(a->bytes, b->bytes, a->length) == 0;
}

static struct lf_operand as_stored(const struct lf_operand *operand, struct field field) {
  struct lf_operand stored = {.length = field.width};
  for (unsigned index = 0; index < field.width; index++)
    stored.bytes[index] = operand->bytes[field.is_reversed ? field.width - 1 - index : index];
  return stored;
}

// After `skipped` other places.
static uint8_t *place_of(struct lf_bytes input, struct lf_operand stored, unsigned skipped) {
  const uint8_t *end = input.data + input.length;
  uint8_t *at = memmem(input.data, input.length, stored.bytes, stored.length);
  for (; at && skipped > 0; skipped--)
    at = memmem(at + 1, end - at - 1, stored.bytes, stored.length);
  return at;
}

// Recognition

// By a hash.
struct sites {
  uint64_t bits[16];
};

static struct sites sites_after(const struct lf_comparison *entry, struct log log) {
  struct sites sites = {0};
  while (++entry < log.end)
    sites.bits[key_of(entry) / 64 % LF_COUNT(sites.bits)] |= UINT64_C(1) << key_of(entry) % 64;
  return sites;
}

static bool has_lost_most(struct sites before, struct sites now) {
  int lead = 0;
  for (size_t index = 0; index < LF_COUNT(before.bits); index++)
    lead += __builtin_popcountll(before.bits[index] & ~now.bits[index]) -
            __builtin_popcountll(before.bits[index] & now.bits[index]);
  return lead >= 0;
}

struct suspect {
  struct lf_comparison entry;
  struct sites behind;
  struct field field;
  uint32_t offset;
};

// A checksum of 2 or 4 bytes may have been widened for the comparison.
static bool locate(struct suspect *suspect, struct lf_bytes input) {
  const struct lf_operand *operand = &suspect->entry.left;
  unsigned width = operand->length;
  if (!(suspect->entry.flags & LF_COMPARES_BYTES)) {
    const uint64_t value = lf_read_integer(operand->bytes, lf_min(width, 8), false);
    if (value < LEAST_VALUE)
      return false;
    width = lf_min(width, value > UINT32_MAX ? 8 : value > UINT16_MAX ? 4 : 2);
  }
  for (unsigned is_reversed = 0; is_reversed < 2; is_reversed++) {
    suspect->field = (struct field){.width = width, .is_reversed = is_reversed};
    const uint8_t *at = place_of(input, as_stored(operand, suspect->field), 0);
    if (at) {
      suspect->offset = at - input.data;
      return true;
    }
  }
  return false;
}

// Whether one operand has changed, to something that is not in the input. Notes which has not.
static bool is_computed(struct suspect *suspect, struct log log, struct lf_bytes input) {
  const struct lf_comparison *before = &suspect->entry, *now = log.entries;
  while (now < log.end && (now->site != before->site || now->turn != before->turn))
    now++;
  if (now == log.end)
    return false;
  const bool is_left = are_equal(&before->left, &now->left);
  if (is_left == are_equal(&before->right, &now->right) ||
      place_of(input, as_stored(is_left ? &now->right : &now->left, suspect->field), 0))
    return false;
  suspect->field.is_left = is_left;
  suspect->field.blocks = has_lost_most(suspect->behind, sites_after(now, log));
  return true;
}

// Most checksums stand just after their data or just before it. Other bytes are tried at random.
static bool is_checksum(struct lf_engine *engine, struct suspect *suspect, struct lf_bytes input,
                        uint64_t cost) {
  static const int8_t steps[] = {-1, 1, -2, 2, -4, 4, -9, 9, 0, 0, 0, 0, 0, 0, 0, 0};
  const uint32_t first = suspect->offset, last = first + suspect->field.width - 1;
  const struct lf_bytes mutant = {lf_zeroed(input.length), input.length};
  unsigned sources = 0;
  for (size_t index = 0; index < LF_COUNT(steps) && sources < FEWEST_SOURCES; index++) {
    const uint32_t offset = steps[index] ? (steps[index] < 0 ? first : last) + steps[index]
                                         : lf_random_below(&engine->state.random, input.length);
    if (offset >= input.length || (first <= offset && offset <= last))
      continue;
    memcpy(mutant.data, input.data, input.length);
    mutant.data[offset] ^= 1;
    lf_checksums_repair(engine, mutant, cost,
                        LF_BLOCKING_CHECKSUMS); // an outer one may be tested first
    sources += is_computed(suspect, log_of(engine, mutant, cost), mutant);
  }
  free(mutant.data);
  return sources == FEWEST_SOURCES;
}

bool lf_checksums_learn(struct lf_engine *engine, struct lf_bytes input, uint64_t cost,
                        enum lf_checksum_kinds kinds) {
  enum { MOST_SEARCHES = 256 };
  struct checksums *checksums = checksums_of(engine);
  if (!(engine->state.settings.binary_parts & LF_BINARY_CHECKSUMS))
    return false;
  struct suspect suspects[MOST_SUSPECTS];
  unsigned count = 0, searches = 0;
  bool passes_any = false;
  const struct log log = log_of(engine, input, cost);
  for (const struct lf_comparison *entry = log.entries; entry < log.end; entry++) {
    if (!may_be_checksum(entry) || !are_equal(&entry->left, &entry->right))
      continue;
    passes_any |= field_of(checksums, entry, kinds) != NULL;
    uint64_t *hearings = lf_table_at(&checksums->hearings, key_of(entry));
    if (field_of(checksums, entry, LF_ALL_CHECKSUMS) || *hearings == MOST_HEARINGS ||
        count == MOST_SUSPECTS || searches++ >= MOST_SEARCHES)
      continue;
    suspects[count].entry = *entry;
    if (!may_be_checksum(&suspects[count].entry) || !locate(&suspects[count], input))
      continue;
    ++*hearings;
    suspects[count++].behind = sites_after(entry, log);
  }
  for (struct suspect *suspect = suspects; suspect < suspects + count; suspect++) {
    if (field_of(checksums, &suspect->entry, LF_ALL_CHECKSUMS) ||
        !is_checksum(engine, suspect, input, cost))
      continue;
    *lf_table_at(&checksums->fields, key_of(&suspect->entry)) = checksums->count;
    LF_APPEND(checksums->all, checksums->count, suspect->field);
    passes_any |= field_of(checksums, &suspect->entry, kinds) != NULL;
  }
  return passes_any;
}

// Repair

struct failure {
  uint32_t site, turn;
  struct lf_operand stored, computed;
};

// The first whose field is in the input.
static bool find_failure(const struct checksums *checksums, enum lf_checksum_kinds kinds,
                         struct log log, struct lf_bytes input, struct failure *failure) {
  for (const struct lf_comparison *entry = log.entries; entry < log.end; entry++) {
    const struct field *field = may_be_checksum(entry) ? field_of(checksums, entry, kinds) : NULL;
    if (!field)
      continue;
    *failure = (struct failure){entry->site, entry->turn,
                                as_stored(field->is_left ? &entry->left : &entry->right, *field),
                                as_stored(field->is_left ? &entry->right : &entry->left, *field)};
    if (!are_equal(&failure->stored, &failure->computed) && place_of(input, failure->stored, 0))
      return true;
  }
  return false;
}

// An outer checksum fails again once an inner one is rewritten, and is then rewritten again.
void lf_checksums_repair(struct lf_engine *engine, struct lf_bytes input, uint64_t cost,
                         enum lf_checksum_kinds kinds) {
  const struct checksums *checksums = checksums_of(engine);
  struct failure last = {0}, failure;
  uint8_t *written = NULL;
  unsigned skipped = 0;
  for (unsigned logs = 0; checksums->count && logs < MOST_LOGS; logs++, last = failure) {
    if (!find_failure(checksums, kinds, log_of(engine, input, cost), input, &failure))
      return;
    // The field's value may stand in several places, as when its record was copied.
    const bool was_elsewhere = written && are_equal(&failure.stored, &last.stored) &&
                               failure.site == last.site && failure.turn == last.turn;
    if (was_elsewhere)
      memcpy(written, last.stored.bytes, last.stored.length);
    skipped = was_elsewhere ? skipped + 1 : 0;
    written = place_of(input, failure.stored, skipped);
    if (!written)
      return;
    memcpy(written, failure.computed.bytes, failure.computed.length);
  }
}
