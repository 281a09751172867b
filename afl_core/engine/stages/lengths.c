#include "lengths.h"

#include <stdlib.h>
#include <string.h>

#include "repair.h"

// Guesses.
enum {
  MOST_RUNS = 2048,
  MOST_FUEL = 2000000000,
  MOST_CANDIDATES = 192, // of each rank
  PASSES = 3,
  RAISE = 8,     // that many zeros also read as an empty record, or as padding
  KEPT_LOSS = 4, // one in so many of the lost edges may stay lost
  FURTHEST = 64, // from a field to the end of another span, at which its own starts
  CARRY = 1 << 8,
};

// A field is likelier to be a length if it has a high byte and is not 0.
enum rank { WIDE, EMPTY, NARROW, RANKS };

struct candidate {
  uint32_t offset; // of its lowest byte
  uint32_t loss;   // when it is raised alone
  bool is_measured;
};

struct learner {
  struct lf_engine *engine;
  const struct lf_parent *parent;
  struct lf_layout *layout;
  struct lf_run_config config;
  struct lf_repairer repairer;
  uint32_t *edges; // of the input's run
  uint32_t edge_count;
  uint64_t until_execs, until_fuel;
  struct candidate candidates[RANKS][MOST_CANDIDATES];
  uint32_t counts[RANKS];
};

static bool may_go_on(const struct learner *learner) {
  const struct lf_stats *stats = &learner->engine->state.stats;
  return !stats->stopped && stats->execs < learner->until_execs &&
         stats->fuel < learner->until_fuel && learner->layout->count < LF_MOST_SPANS;
}

// The edges that are lost if a span's field is raised, with zeros added at its end or without.
static uint32_t loss_of(struct learner *learner, struct lf_span span, uint32_t raise, bool grows) {
  struct lf_engine *engine = learner->engine;
  const struct lf_bytes input = learner->parent->input;
  const uint32_t capacity = lf_max(engine->state.settings.longest_input_bytes, input.length);
  struct lf_mutation mutant = {.length = input.length, .capacity = capacity};
  mutant.data = may_go_on(learner) ? lf_runner_room(&engine->runner, capacity) : NULL;
  if (!mutant.data)
    return UINT32_MAX;
  memcpy(mutant.data, input.data, input.length);
  lf_write_integer(mutant.data + span.field, span.width, span.big_endian,
                   span.end - span.start + raise);
  struct lf_layout layout = *learner->layout;
  if (grows) {
    // An offset's field may lie behind its span, and outside the spans that hold that.
    const struct lf_range owner = {span.field < span.end ? span.field : span.start, span.end};
    if (!lf_layout_replace(&layout, &mutant, (struct lf_range){span.end, span.end},
                           (struct lf_bytes){NULL, raise}, lf_spans_around(&layout, owner)))
      return UINT32_MAX;
    memset(mutant.data + span.end, 0, raise);
  }
  lf_repair(&learner->repairer, &layout, (struct lf_bytes){mutant.data, mutant.length});
  lf_runner_add(&engine->runner, mutant.length);
  if (!lf_runner_flush(&engine->runner, &learner->config))
    return UINT32_MAX;
  uint32_t loss = 0;
  for (uint32_t index = 0; index < learner->edge_count; index++)
    loss += !engine->state.coverage.run->edges[learner->edges[index]];
  return loss;
}

// The field whose lowest byte is at `offset`, as a span from 0. Its width is 0 if it cannot be one.
static struct lf_span read_field(struct lf_bytes input, uint32_t offset, unsigned width,
                                 bool big_endian) {
  const uint32_t field = big_endian ? offset + 1 - width : offset;
  if (field > offset || field + width > input.length)
    return (struct lf_span){0};
  const uint64_t value = lf_read_integer(input.data + field, width, big_endian);
  if (value > input.length || (value + RAISE) >> 8 * width)
    return (struct lf_span){0};
  return (struct lf_span){.field = field, .end = value, .width = width, .big_endian = big_endian};
}

static struct lf_span wide_field(struct lf_bytes input, uint32_t offset, bool big_endian) {
  return read_field(input, offset, input.length > UINT16_MAX ? 3 : 2, big_endian);
}

static void find_candidates(struct learner *learner) {
  const struct lf_bytes input = learner->parent->input;
  uint32_t seen[RANKS] = {0};
  for (uint32_t offset = 0; offset < input.length; offset++) {
    const struct lf_span little = wide_field(input, offset, false);
    const bool is_wide = little.width || wide_field(input, offset, true).width;
    const enum rank rank = !input.data[offset] ? EMPTY : is_wide ? WIDE : NARROW;
    if (!is_wide && (rank == EMPTY || !read_field(input, offset, 1, false).width))
      continue;
    // Of too many, the first half stays, and the rest are a random sample.
    const uint32_t count = seen[rank]++, half = MOST_CANDIDATES / 2;
    const uint32_t slot =
        count < MOST_CANDIDATES
            ? count
            : half + lf_random_below(&learner->engine->state.random, count - half);
    if (slot < MOST_CANDIDATES)
      learner->candidates[rank][slot] = (struct candidate){.offset = offset};
    learner->counts[rank] = lf_min(seen[rank], MOST_CANDIDATES);
  }
}

static bool restores(struct learner *learner, const struct candidate *candidate,
                     struct lf_span span, uint32_t raise) {
  return loss_of(learner, span, raise, true) <= candidate->loss / KEPT_LOSS;
}

// The search for where a span starts. Of the places that lose least, the first wins.
struct placing {
  struct lf_span from_zero, best;
  uint32_t loss_to_beat;
};

static struct placing placing_of(const struct candidate *candidate, struct lf_span span) {
  return (struct placing){.from_zero = span, .loss_to_beat = candidate->loss / KEPT_LOSS + 1};
}

static void try_start(struct learner *learner, struct placing *placing, int64_t start) {
  struct lf_span moved = placing->from_zero;
  moved.start = start;
  moved.end += start;
  if (!placing->loss_to_beat || start < 0 || moved.end > learner->parent->input.length ||
      (moved.end > moved.field && moved.end < moved.field + moved.width))
    return;
  const uint32_t loss = loss_of(learner, moved, RAISE, true);
  if (loss < placing->loss_to_beat)
    placing->best = moved, placing->loss_to_beat = loss;
}

// The furthest place comes first, since bytes added anywhere inside a span may do as well.
static bool find_start(struct learner *learner, const struct candidate *candidate,
                       struct lf_span *span) {
  static const int8_t steps[] = {32, 24, 16, 12, 8, 6, 5, 4, 3, 2, 1, 0, -1, -2, -3, -4, -8};
  const struct lf_layout *layout = learner->layout;
  struct placing placing = placing_of(candidate, *span);
  for (uint32_t index = 0; index < layout->count; index++) {
    const struct lf_span *other = &layout->spans[index];
    const bool is_beside = other->field - span->field + FURTHEST / 8 <= FURTHEST / 4;
    if (is_beside && (other->end - span->field <= FURTHEST || other->start == 0 || !span->end))
      try_start(learner, &placing, other->end);
  }
  for (size_t index = 0; index < LF_COUNT(steps); index++)
    if (span->end || (steps[index] > 0 && steps[index] <= 4))
      try_start(learner, &placing, (int64_t)candidate->offset + steps[index]);
  if (span->end)
    try_start(learner, &placing, 0);
  *span = placing.best;
  return span->width;
}

static bool starts_after_field(struct learner *learner, const struct candidate *candidate,
                               struct lf_span *span) {
  struct placing placing = placing_of(candidate, *span);
  try_start(learner, &placing, candidate->offset + 1);
  *span = placing.best;
  return span->width;
}

// With zeros on both sides, only a raise that carries tells the order of its bytes.
static struct lf_span in_right_order(struct learner *learner, const struct candidate *candidate,
                                     struct lf_span little, struct lf_span big) {
  if (!big.width || big.end != little.end - little.start ||
      restores(learner, candidate, little, CARRY))
    return little;
  big.start = little.start;
  big.end = little.end;
  return restores(learner, candidate, big, CARRY) ? big : little;
}

static bool try_candidate(struct learner *learner, struct candidate *candidate) {
  const struct lf_bytes input = learner->parent->input;
  struct lf_span little = wide_field(input, candidate->offset, false);
  struct lf_span big = wide_field(input, candidate->offset, true);
  struct lf_span narrow = read_field(input, candidate->offset, 1, false);
  if (lf_layout_has_field_at(learner->layout, candidate->offset))
    return false;
  if (!candidate->is_measured)
    candidate->loss = loss_of(learner,
                              little.width ? little
                              : big.width  ? big
                                           : narrow,
                              RAISE, false);
  candidate->is_measured = true;
  if (!candidate->loss || !may_go_on(learner))
    return false;
  const bool is_alike = little.width && big.width && little.end == big.end;
  if (little.width && find_start(learner, candidate, &little))
    lf_layout_add(learner->layout, in_right_order(learner, candidate, little, big));
  else if (big.width && !is_alike && find_start(learner, candidate, &big))
    lf_layout_add(learner->layout, big);
  else if (narrow.width && starts_after_field(learner, candidate, &narrow))
    lf_layout_add(learner->layout, narrow);
  else
    return false;
  return true;
}

static bool make_pass(struct learner *learner, enum rank last_rank) {
  bool has_found = false;
  for (enum rank rank = WIDE; rank <= last_rank; rank++)
    for (uint32_t index = 0; index < learner->counts[rank] && may_go_on(learner); index++)
      has_found |= try_candidate(learner, &learner->candidates[rank][index]);
  return has_found;
}

void lf_learn_lengths(struct lf_engine *engine, const struct lf_parent *parent,
                      struct lf_layout *layout) {
  const struct lf_coverage *coverage = &engine->state.coverage;
  struct learner learner = {
      .engine = engine,
      .parent = parent,
      .layout = layout,
      .config = {.origin = LF_FROM_LENGTHS, .parent = parent->seed, .parent_cost = parent->cost},
      .until_execs = engine->state.stats.execs + MOST_RUNS,
      .until_fuel = engine->state.stats.fuel + MOST_FUEL};
  if (!lf_ran_to_end(lf_runner_run(&engine->runner, &learner.config, parent->input).outcome))
    return;
  for (uint32_t edge = lf_coverage_next_hit(coverage, 0); edge < coverage->edge_count;
       edge = lf_coverage_next_hit(coverage, edge + 1))
    if (!coverage->unstable[edge])
      LF_APPEND(learner.edges, learner.edge_count, edge);
  learner.repairer = lf_repairer_for(engine, parent->input, parent->cost, LF_BLOCKING_CHECKSUMS);
  find_candidates(&learner);
  for (unsigned pass = 0; pass < PASSES && make_pass(&learner, WIDE); pass++) {
  }
  for (unsigned pass = 0; pass < PASSES && make_pass(&learner, NARROW); pass++) {
  }
  free(learner.edges);
}
