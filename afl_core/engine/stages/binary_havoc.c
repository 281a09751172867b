#include "binary_havoc.h"

#include <string.h>

#include "binary/records.h"
#include "layouts.h"
#include "repair.h"
#include "text/lexer.h"

// Guesses.
enum { MUTANTS_PER_PARTNER = 8, RECORD_ODDS = 3, DOUBLINGS = 3 };
enum { EXECS_BEFORE_LEARNING = 8192 }; // shallow bugs come sooner than a layout would pay
static const struct lf_share_rule RULE = {.bias = 1, .least = 1.0 / 16};

struct binary_havoc {
  struct lf_engine *engine;
  struct lf_share share;
  struct lf_layout parent, partner, mutants[LF_BATCH_INPUTS];
  struct lf_record_edit edit;
  struct lf_observer observer; // the runner's own, while a batch runs
  uint32_t count, done;
};

static void free_nothing(void *data) { (void)data; }

static struct binary_havoc *binary_havoc_of(struct lf_engine *engine) {
  static const struct lf_stage_type type = {sizeof(struct binary_havoc), free_nothing};
  return lf_stage_data(engine, &type);
}

bool lf_binary_suits(struct lf_engine *engine, const struct lf_parent *parent) {
  if (!engine->state.settings.binary_parts ||
      parent->input.length > engine->state.settings.longest_input_bytes)
    return false;
  struct lf_layout *layout = &binary_havoc_of(engine)->parent;
  const bool is_text = lf_looks_like_text(parent->input);
  if (!is_text && engine->state.stats.execs >= EXECS_BEFORE_LEARNING)
    lf_layout_learn(engine, parent);
  lf_layout_of(engine, parent->input, layout);
  return layout->count || lf_checksums_are_known(engine);
}

bool lf_binary_is_due(struct lf_engine *engine) {
  return lf_share_is_due(&binary_havoc_of(engine)->share);
}

void lf_binary_note_yield(struct lf_engine *engine, bool by_binary, struct lf_yield yield) {
  lf_share_note(&binary_havoc_of(engine)->share, RULE, by_binary, yield);
}

// Few edits, since each may spoil what the repairs cannot mend.
static void mutate(struct lf_record_edit *edit, uint32_t parts) {
  struct lf_random *random = edit->mutation->random;
  const uint32_t edits = 1U << lf_random_below(random, DOUBLINGS);
  for (uint32_t done = 0, tries = 0; done < edits && tries < 8 * edits; tries++)
    done += parts & LF_BINARY_RECORDS && lf_random_one_in(random, RECORD_ODDS)
                ? lf_mutate_record(edit)
                : lf_mutate_once(edit->mutation);
}

static void fill_batch(struct binary_havoc *havoc, const struct lf_parent *parent, uint32_t runs) {
  struct lf_engine *engine = havoc->engine;
  struct lf_mutation mutation = {.capacity = engine->state.settings.longest_input_bytes,
                                 .random = &engine->state.random,
                                 .dictionaries = engine->state.dictionaries};
  const struct lf_repairer repairer =
      lf_checksums_are_known(engine)
          ? lf_repairer_for(engine, parent->input, parent->cost, LF_ALL_CHECKSUMS)
          : (struct lf_repairer){0};
  havoc->edit.mutation = &mutation;
  havoc->edit.partner_layout = &havoc->partner;
  for (havoc->count = 0;
       havoc->count < runs && (mutation.data = lf_runner_room(&engine->runner, mutation.capacity));
       havoc->count++) {
    if (havoc->count % MUTANTS_PER_PARTNER == 0) {
      mutation.partner = lf_choose_partner(&engine->state, parent);
      lf_layout_of(engine, mutation.partner, &havoc->partner);
    }
    struct lf_layout *layout = havoc->edit.layout = &havoc->mutants[havoc->count];
    *layout = havoc->parent;
    mutation.length = parent->input.length;
    memcpy(mutation.data, parent->input.data, mutation.length);
    lf_layout_follow(layout, &mutation);
    mutate(&havoc->edit, engine->state.settings.binary_parts);
    lf_repair(&repairer, layout, (struct lf_bytes){mutation.data, mutation.length});
    lf_runner_add(&engine->runner, mutation.length);
  }
  havoc->edit.mutation = NULL;
}

// A batch pauses only after a run with news, which may be kept, and after its last.
static void observe(void *context, const struct lf_run *run) {
  struct binary_havoc *havoc = context;
  const struct lf_layout *layout = &havoc->mutants[havoc->done++];
  if (run->has_maps && havoc->done < havoc->count)
    lf_layout_remember(havoc->engine, run->input, layout);
  if (havoc->observer.on_run)
    havoc->observer.on_run(havoc->observer.context, run);
}

uint32_t lf_binary_run_batch(struct lf_engine *engine, const struct lf_run_config *config,
                             const struct lf_parent *parent, uint32_t runs) {
  struct binary_havoc *havoc = binary_havoc_of(engine);
  havoc->engine = engine;
  fill_batch(havoc, parent, runs);
  havoc->done = 0;
  havoc->observer = engine->runner.observer;
  engine->runner.observer = (struct lf_observer){observe, havoc};
  lf_runner_flush(&engine->runner, config);
  engine->runner.observer = havoc->observer;
  return havoc->count;
}
