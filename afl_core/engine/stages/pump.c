// The edit is read from the two inputs, as one of these, with an amount n that can be varied:
//
//   a block is inserted             u v w        becomes   u v v v w
//   a block is wrapped              u ( v ) w    becomes   u ((( v ))) w
//   an integer is moved by a step   u 7 w        becomes   u 7+n w
//
// The amount gallops up while the value rises, and then closes in by halves. So a nesting 50,000
// deep takes 16 runs, and a length that must fit to the byte about 20.
#include "pump.h"

#include <string.h>

// Guesses. A stack of 8 MB takes much fuel to fill; nothing else is worth such runs.
enum { MOST_RUNS = 48, WIDEST_INTEGER = 4, MOST_COST = 20000000, MOST_COST_FOR_DEPTH = 1000000000 };

enum { OVERSHOOTS = 2, OVERSHOOT_FACTOR = 4 };

struct edit {
  uint32_t start, end;         // of what differs, in the later input
  struct lf_bytes left, right; // are repeated at those two places
  bool is_integer;             // then it is all of that stretch
  bool big_endian, falls;
  uint64_t unit; // the first amount: an insertion's is in bytes, and a wrapping's in copies
};

static struct lf_bytes shortest_period(struct lf_bytes block) {
  enum { LONGEST_TRIED = 64 };
  for (uint32_t period = 1; period <= lf_min(block.length / 2, LONGEST_TRIED); period++)
    if (memcmp(block.data, block.data + period, block.length - period) == 0)
      return (struct lf_bytes){block.data, period};
  return block;
}

// Both inputs without what they start and end with alike.
static struct edit difference(struct lf_bytes before, struct lf_bytes after) {
  const uint32_t common = lf_min(before.length, after.length);
  uint32_t start = 0, tail = 0;
  while (start < common && before.data[start] == after.data[start])
    start++;
  while (start + tail < common &&
         before.data[before.length - tail - 1] == after.data[after.length - tail - 1])
    tail++;
  return (struct edit){.start = start, .end = after.length - tail};
}

bool lf_pump_suits(struct lf_bytes before, struct lf_bytes after) {
  if (after.length != before.length)
    return after.length > before.length;
  const struct edit edit = difference(before, after);
  return edit.end > edit.start && edit.end - edit.start <= WIDEST_INTEGER;
}

static struct edit growth(struct lf_bytes before, struct lf_bytes after) {
  struct edit edit = difference(before, after);
  uint8_t *added = after.data + edit.start;
  const uint32_t length = edit.end - edit.start, old = length - (after.length - before.length);
  uint8_t *wrapped = old ? memmem(added, length, before.data + edit.start, old) : NULL;
  edit.left = wrapped ? (struct lf_bytes){added, wrapped - added}
                      : shortest_period((struct lf_bytes){added, length});
  if (wrapped)
    edit.right = (struct lf_bytes){wrapped + old, length - old - edit.left.length};
  edit.unit = edit.right.length ? 1 : edit.left.length;
  return edit;
}

// The bytes that changed are taken for its lowest.
static struct edit integer(struct lf_bytes before, struct lf_bytes after, bool big_endian) {
  struct edit edit = difference(before, after);
  if (big_endian)
    edit.start = edit.end - lf_min(edit.end, WIDEST_INTEGER);
  else
    edit.end = lf_min(edit.start + WIDEST_INTEGER, after.length);
  const unsigned width = edit.end - edit.start;
  edit.is_integer = true;
  edit.big_endian = big_endian;
  const uint64_t was = lf_read_integer(before.data + edit.start, width, big_endian);
  const uint64_t is = lf_read_integer(after.data + edit.start, width, big_endian);
  edit.falls = is < was;
  edit.unit = edit.falls ? was - is : is - was;
  return edit;
}

static void repeat(struct lf_mutation *input, uint32_t offset, struct lf_bytes block,
                   uint32_t length) {
  lf_replace(input, offset, 0, NULL, length);
  // It ends as the block does, so that a part of a copy comes first.
  for (uint32_t index = 0; index < length; index++)
    input->data[offset + length - 1 - index] = block.data[block.length - 1 - index % block.length];
}

static void apply(const struct edit *edit, uint64_t amount, struct lf_mutation *input) {
  if (edit->is_integer) {
    uint8_t *at = input->data + edit->start;
    const unsigned width = edit->end - edit->start;
    const uint64_t value = lf_read_integer(at, width, edit->big_endian);
    lf_write_integer(at, width, edit->big_endian, edit->falls ? value - amount : value + amount);
    return;
  }
  const uint32_t room = input->capacity - input->length;
  if (!edit->right.length) {
    repeat(input, edit->start, edit->left, lf_min(amount, room));
    return;
  }
  const uint32_t copies = lf_min(amount, room / (edit->left.length + edit->right.length));
  repeat(input, edit->end, edit->right, copies * edit->right.length);
  repeat(input, edit->start, edit->left, copies * edit->left.length);
}

// LF_NO_OUTCOME if it did not run. A large amount is cut down to what fits.
static struct lf_result try_amount(struct lf_engine *engine, const struct edit *edit,
                                   uint64_t amount, const struct lf_trend *trend) {
  struct lf_runner *runner = &engine->runner;
  const uint32_t capacity = lf_max(engine->state.settings.longest_input_bytes, trend->after.length);
  struct lf_mutation input = {.data = lf_runner_room(runner, capacity),
                              .length = trend->after.length,
                              .capacity = capacity};
  if (!input.data)
    return (struct lf_result){.outcome = LF_NO_OUTCOME};
  memcpy(input.data, trend->after.data, input.length);
  apply(edit, amount, &input);
  lf_runner_add(runner, input.length);
  const struct lf_run_config config = {
      .origin = LF_FROM_PURSUIT, .parent = trend->seed, .parent_cost = 2 * trend->cost};
  return lf_runner_flush(runner, &config) ? lf_batch_result(&runner->batch, 0)
                                          : (struct lf_result){.outcome = LF_NO_OUTCOME};
}

// The executable that confirms a crash has frames of other sizes, and may need a deeper input.
static void overshoot(struct lf_engine *engine, const struct edit *edit, uint64_t amount,
                      struct lf_trend trend, uint64_t signature) {
  for (unsigned run = 0; run < OVERSHOOTS; run++) {
    amount *= OVERSHOOT_FACTOR;
    trend.cost *= OVERSHOOT_FACTOR;
    lf_feedback_unmute(&engine->feedback, signature);
    try_amount(engine, edit, amount, &trend);
  }
}

static void gallop(struct lf_engine *engine, const struct edit *edit, struct lf_trend best) {
  const bool is_depth = best.record == LF_EXTREME_DEPTH;
  const uint64_t most_cost = best.cost + (is_depth ? MOST_COST_FOR_DEPTH : MOST_COST);
  uint64_t amount = 0, step = edit->unit;
  bool has_passed_peak = false;
  for (unsigned run = 0; step && run < MOST_RUNS && best.cost < most_cost; run++) {
    const struct lf_result result = try_amount(engine, edit, amount + step, &best);
    const int64_t value = engine->runner.fuzzed.watched->extremes[best.record];
    const bool has_risen = result.passed_focus && value > best.value;
    if (result.outcome == LF_CRASHED && result.signature >> 32 == LF_STACK_OVERFLOW >> 32)
      overshoot(engine, edit, amount + step, best, result.signature);
    if (has_risen && lf_ran_to_end(result.outcome)) {
      amount += step;
      best.value = value;
      best.cost = lf_full_cost(&result);
    } else if (best.record >= LF_EXTREME_DEPTH) { // those need no exact fit
      return;
    } else {
      has_passed_peak = true;
    }
    step = has_passed_peak ? step / 2 : 2 * step;
  }
}

void lf_pump(struct lf_engine *engine, const struct lf_trend *trend) {
  const struct lf_bytes before = trend->before, after = trend->after;
  if (after.length > before.length) {
    const struct edit edit = growth(before, after);
    gallop(engine, &edit, *trend);
    return;
  }
  const struct edit little = integer(before, after, false), big = integer(before, after, true);
  gallop(engine, &little, *trend);
  gallop(engine, &big, *trend);
}
