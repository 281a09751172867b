#include "text_havoc.h"

#include <stdlib.h>
#include <string.h>

#include "text/literals.h"
#include "text/text_mutators.h"

// Guesses.
enum { MUTANTS_PER_PARTNER = 4, MOST_EDITS = 8, SAMPLE_ODDS = 8 };
enum { SHORTEST_TELLING = 4, LONGEST_ORIGINAL = 1 << 16 }; // of the user's seeds, in bytes
static const struct lf_share_rule RULE = {.bias = 4, .least = 0.125};

// A text seed of the user's as it was given, since trimming cuts through words.
struct original {
  struct lf_bytes text;
  uint32_t id, swept_steps;
};

struct text_havoc {
  struct lf_vocabulary vocabulary, target_words;
  struct lf_dictionary samples;
  struct original *originals;
  uint32_t *accepted; // the other text seeds that are
  uint32_t original_count, accepted_count;
  uint32_t sorted_count;        // of the corpus, into those
  const struct lf_seed *widest; // of the user's, the one that covers most
  bool reads_text;              // going by that one
  bool may_read_text;           // going by any of them
  struct lf_share share;
  struct lf_memo tried;
  struct lf_text parent, mutant, partner;
  struct lf_mutation mutation;
  struct lf_edit edit;
};

static void free_text_havoc(void *data) {
  struct text_havoc *havoc = data;
  lf_vocabulary_free(&havoc->vocabulary);
  lf_vocabulary_free(&havoc->target_words);
  for (uint32_t index = 0; index < havoc->samples.count; index++)
    free(havoc->samples.tokens[index].data);
  free(havoc->samples.tokens);
  for (uint32_t index = 0; index < havoc->original_count; index++)
    free(havoc->originals[index].text.data);
  free(havoc->originals);
  free(havoc->accepted);
  free(havoc->tried.marks);
}

static struct text_havoc *text_havoc_of(struct lf_engine *engine) {
  static const struct lf_stage_type type = {sizeof(struct text_havoc), free_text_havoc};
  return lf_stage_data(engine, &type);
}

void lf_engine_add_words(struct lf_engine *engine, const uint8_t *list, uint32_t length) {
  lf_vocabulary_add_group(&text_havoc_of(engine)->vocabulary,
                          (struct lf_bytes){(uint8_t *)list, length});
}

void lf_engine_set_target_words(struct lf_engine *engine, const uint8_t *list, uint32_t length) {
  struct lf_vocabulary *words = &text_havoc_of(engine)->target_words;
  lf_vocabulary_free(words);
  lf_vocabulary_add_group(words, (struct lf_bytes){(uint8_t *)list, length});
}

void lf_engine_add_sample(struct lf_engine *engine, const uint8_t *text, uint32_t length) {
  struct lf_dictionary *samples = &text_havoc_of(engine)->samples;
  LF_APPEND(samples->tokens, samples->count,
            ((struct lf_bytes){lf_duplicate(text, length), length}));
}

// What the program accepts

// A checker may have to fault even a good input, so the user's best seed has a say.
static bool is_rejected(const struct text_havoc *havoc, uint32_t exit_status) {
  return havoc->reads_text && exit_status != 0 && exit_status != havoc->widest->exit_status;
}

static struct text_havoc *with_sorted_seeds(struct lf_engine *engine) {
  struct text_havoc *havoc = text_havoc_of(engine);
  for (; havoc->sorted_count < engine->state.corpus.count; havoc->sorted_count++) {
    const struct lf_seed *seed = lf_corpus_seed(&engine->state.corpus, havoc->sorted_count);
    const bool is_text = lf_looks_like_text(lf_bytes_of(seed));
    havoc->may_read_text |= seed->depth == 0 && (is_text || seed->length < SHORTEST_TELLING);
    if (seed->depth == 0 && (!havoc->widest || seed->edge_count > havoc->widest->edge_count)) {
      havoc->widest = seed;
      havoc->reads_text = is_text;
    }
    if (is_text && seed->depth == 0 && seed->length <= LONGEST_ORIGINAL) {
      const struct original original = {
          {lf_duplicate(seed->data, seed->length), seed->length}, havoc->sorted_count, 0};
      LF_APPEND(havoc->originals, havoc->original_count, original);
    } else if (is_text && !is_rejected(havoc, seed->exit_status)) {
      LF_APPEND(havoc->accepted, havoc->accepted_count, havoc->sorted_count);
    }
  }
  return havoc;
}

bool lf_text_is_rejected(struct lf_engine *engine, uint32_t exit_status) {
  return engine->state.settings.text_parts & LF_TEXT_ACCEPTED &&
         is_rejected(with_sorted_seeds(engine), exit_status);
}

bool lf_engine_is_accepted_text(struct lf_engine *engine, uint32_t id) {
  const struct text_havoc *havoc = with_sorted_seeds(engine);
  const struct lf_seed *seed = lf_corpus_seed(&engine->state.corpus, id);
  return havoc->reads_text && !engine->runner.fuzzed.has_mutator &&
         !is_rejected(havoc, seed->exit_status) && lf_looks_like_text(lf_bytes_of(seed));
}

// The share of the time

bool lf_text_suits(struct lf_engine *engine, struct lf_bytes input) {
  return engine->state.settings.text_parts && with_sorted_seeds(engine)->may_read_text &&
         lf_looks_like_text(input);
}

bool lf_text_is_due(struct lf_engine *engine) {
  return lf_share_is_due(&text_havoc_of(engine)->share);
}

void lf_text_note_yield(struct lf_engine *engine, bool by_text, struct lf_yield yield) {
  lf_share_note(&text_havoc_of(engine)->share, RULE, by_text, yield);
}

// Mutants

static struct lf_bytes choose_partner(struct text_havoc *havoc, struct lf_state *state,
                                      struct lf_bytes given) {
  struct lf_random *random = &state->random;
  if (havoc->samples.count && lf_random_one_in(random, SAMPLE_ODDS))
    return havoc->samples.tokens[lf_random_below(random, havoc->samples.count)];
  if (havoc->original_count && lf_random_one_in(random, 2))
    return havoc->originals[lf_random_below(random, havoc->original_count)].text;
  if (!havoc->accepted_count || lf_random_one_in(random, 2))
    return given;
  return lf_bytes_of(lf_corpus_seed(
      &state->corpus, havoc->accepted[lf_random_below(random, havoc->accepted_count)]));
}

// A pursuit learns only from its own runs, so it may repeat those of others.
static bool is_first_try(struct text_havoc *havoc, struct lf_engine *engine) {
  const struct lf_mutation *mutation = havoc->edit.mutation;
  const uint64_t hash =
      lf_hash_bytes(engine->runner.fuzzed.focus->probe, mutation->data, mutation->length);
  const bool is_first = !lf_memo_has(&havoc->tried, hash);
  lf_memo_add(&havoc->tried, hash);
  return is_first;
}

// Mostly one or two edits, since each may spoil the input; more if the result has been run before.
static void mutate(struct text_havoc *havoc, struct lf_engine *engine) {
  struct lf_edit *edit = &havoc->edit;
  struct lf_mutation *mutation = edit->mutation;
  edit->own = &havoc->parent;
  for (unsigned edits = 1; lf_mutate_text(edit, engine->state.settings.text_parts); edits++) {
    if (edits == MOST_EDITS || (!lf_one_in(edit, 3) && is_first_try(havoc, engine)))
      return;
    lf_text_read(&havoc->mutant, (struct lf_bytes){mutation->data, mutation->length},
                 havoc->parent.offset, edit->vocabulary);
    edit->own = &havoc->mutant;
  }
  lf_mutate(mutation);
}

static void read_window(struct text_havoc *havoc, struct lf_text *text, struct lf_bytes input) {
  lf_text_read(text, input, lf_choose_window(input, havoc->edit.mutation->random),
               &havoc->vocabulary);
}

static struct text_havoc *begin_batch(struct lf_engine *engine, struct lf_bytes *parent) {
  struct text_havoc *havoc = with_sorted_seeds(engine);
  struct lf_state *state = &engine->state;
  havoc->mutation = (struct lf_mutation){.capacity = state->settings.longest_input_bytes,
                                         .random = &state->random,
                                         .dictionaries = state->dictionaries};
  havoc->edit.mutation = &havoc->mutation;
  havoc->edit.own = &havoc->parent;
  havoc->edit.partner = &havoc->partner;
  havoc->edit.vocabulary = &havoc->vocabulary;
  havoc->edit.target_words = &havoc->target_words;
  parent->length = lf_min(parent->length, havoc->mutation.capacity);
  return havoc;
}

// False if the batch is full.
static bool begin_mutant(struct lf_mutation *mutation, struct lf_runner *runner,
                         struct lf_bytes parent) {
  mutation->data = lf_runner_room(runner, mutation->capacity);
  mutation->length = parent.length;
  return mutation->data && memcpy(mutation->data, parent.data, parent.length);
}

uint32_t lf_text_fill_batch(struct lf_engine *engine, struct lf_bytes parent,
                            struct lf_bytes partner, uint32_t runs) {
  struct text_havoc *havoc = begin_batch(engine, &parent);
  uint32_t added = 0;
  for (; added < runs && begin_mutant(&havoc->mutation, &engine->runner, parent); added++) {
    if (added % MUTANTS_PER_PARTNER == 0) {
      read_window(havoc, &havoc->partner,
                  choose_partner(havoc, &engine->state, partner.length ? partner : parent));
      if (added == 0 || parent.length > LF_WINDOW_BYTES)
        read_window(havoc, &havoc->parent, parent);
    }
    mutate(havoc, engine);
    lf_runner_add(&engine->runner, havoc->mutation.length);
  }
  return added;
}

// Goes on with the sweep of a seed's first window. Returns how many mutants it has added.
static uint32_t fill_with_sweep(struct lf_engine *engine, struct original *original,
                                uint32_t runs) {
  struct lf_bytes parent = original->text;
  struct text_havoc *havoc = begin_batch(engine, &parent);
  lf_text_read(&havoc->parent, parent, 0, &havoc->vocabulary);
  const uint32_t steps = lf_sweep_steps(&havoc->parent);
  uint32_t *step = &original->swept_steps;
  uint32_t added = 0;
  while (added < runs && *step < steps && begin_mutant(&havoc->mutation, &engine->runner, parent))
    if (lf_sweep(&havoc->edit, (*step)++) && is_first_try(havoc, engine)) {
      lf_runner_add(&engine->runner, havoc->mutation.length);
      added++;
    }
  return added;
}

static struct original *original_of(const struct text_havoc *havoc, uint32_t id) {
  for (uint32_t index = 0; index < havoc->original_count; index++)
    if (havoc->originals[index].id == id)
      return &havoc->originals[index];
  return NULL;
}

bool lf_engine_mutate_text(struct lf_engine *engine, uint32_t id, uint32_t runs) {
  struct original *original = original_of(with_sorted_seeds(engine), id);
  const struct lf_bytes parent =
      original ? original->text : lf_bytes_of(lf_corpus_seed(&engine->state.corpus, id));
  const bool sweeps = original && engine->state.settings.text_parts & LF_TEXT_LITERALS;
  const uint32_t swept = sweeps ? fill_with_sweep(engine, original, runs) : 0;
  if (!swept)
    lf_text_fill_batch(engine, parent, (struct lf_bytes){0}, runs);
  lf_runner_flush(&engine->runner,
                  &(struct lf_run_config){.origin = LF_FROM_TEXT, .parent = (int32_t)id});
  lf_upkeep_run(&engine->upkeep);
  return swept;
}
