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

struct edit {
  uint32_t start, end;         // of what differs, in the later input
  struct lf_bytes left, right; // are repeated at those two places
  bool is_integer, big_endian; // then it is all of that stretch
  int64_t step;                // that took it from the earlier input to the later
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
  if (!wrapped) {
    edit.left = shortest_period((struct lf_bytes){added, length});
    return edit;
  }
  edit.left = (struct lf_bytes){added, wrapped - added};
  edit.right = (struct lf_bytes){wrapped + old, length - old - edit.left.length};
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
  edit.step = (int64_t)lf_read_integer(after.data + edit.start, width, big_endian) -
              (int64_t)lf_read_integer(before.data + edit.start, width, big_endian);
  return edit;
}

static void repeat(struct lf_mutation *input, uint32_t offset, struct lf_bytes block,
                   uint32_t length) {
  lf_replace(input, offset, 0, NULL, length);
  // It ends as the block does, so that a part of a copy comes first.
  for (uint32_t index = 0; index < length; index++)
    input->data[offset + length - 1 - index] = block.data[block.length - 1 - index % block.length];
}

// A wrapping counts in copies, an insertion in bytes and an integer in ones.
static bool apply(const struct edit *edit, uint64_t amount, struct lf_mutation *input) {
  if (edit->is_integer) {
    uint8_t *at = input->data + edit->start;
    const unsigned width = edit->end - edit->start;
    const uint64_t value = lf_read_integer(at, width, edit->big_endian);
    lf_write_integer(at, width, edit->big_endian, edit->step < 0 ? value - amount : value + amount);
    return amount <= UINT32_MAX;
  }
  const uint64_t right = amount * edit->right.length;
  const uint64_t left = right ? amount * edit->left.length : amount;
  if (left + right > input->capacity - input->length)
    return false;
  repeat(input, edit->end, edit->right, right);
  repeat(input, edit->start, edit->left, left);
  return true;
}

// True if the value has risen. `best` is brought up to date.
static bool try_amount(struct lf_engine *engine, const struct edit *edit, uint64_t amount,
                       struct lf_trend *best) {
  struct lf_runner *runner = &engine->runner;
  const uint32_t capacity = lf_max(engine->state.settings.longest_input_bytes, best->after.length);
  struct lf_mutation input = {lf_runner_room(runner, capacity), best->after.length, capacity};
  if (!input.data)
    return false;
  memcpy(input.data, best->after.data, input.length);
  if (!apply(edit, amount, &input))
    return false;
  const struct lf_run_config config = {
      .origin = LF_FROM_PURSUIT, .parent = best->seed, .parent_cost = 2 * best->cost};
  lf_runner_add(runner, input.length);
  if (!lf_runner_flush(runner, &config))
    return false;
  const struct lf_result result = lf_batch_result(&runner->batch, 0);
  const int64_t value = runner->fuzzed.watched->extremes[best->record];
  if (!result.passed_focus || !lf_ran_to_end(result.outcome) || value <= best->value)
    return false;
  best->value = value;
  best->cost = lf_full_cost(&result);
  return true;
}

static void gallop(struct lf_engine *engine, const struct edit *edit, struct lf_trend best) {
  const uint64_t most_cost =
      best.cost + (best.record == LF_EXTREME_DEPTH ? MOST_COST_FOR_DEPTH : MOST_COST);
  uint64_t amount = 0, step = edit->right.length ? 1 : edit->left.length;
  if (edit->is_integer)
    step = edit->step < 0 ? -edit->step : edit->step;
  bool has_overshot = false;
  for (unsigned run = 0; step && run < MOST_RUNS && best.cost < most_cost; run++) {
    if (try_amount(engine, edit, amount + step, &best))
      amount += step;
    else if (best.record >= LF_EXTREME_DEPTH) // those need no exact fit
      return;
    else
      has_overshot = true;
    step = has_overshot ? step / 2 : 2 * step;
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
