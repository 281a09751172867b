#include "text_havoc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "text/text_mutators.h"

// Guesses.
enum { MUTANTS_PER_PARTNER = 4, MOST_EDITS = 8, SAMPLE_ODDS = 8 };
static const double LEAST_SHARE = 0.125, TEXT_BIAS = 4, MEMORY_FUEL = 2e10;

struct ids {
  uint32_t *items, count;
};

struct text_havoc {
  struct lf_vocabulary vocabulary, target_words;
  struct lf_dictionary samples;
  struct ids users, accepted;   // seeds that look like text
  uint32_t sorted_count;        // of the corpus, into those
  const struct lf_seed *widest; // of the user's
  struct lf_yield of_bytes, of_text;
  double credit; // in fuel, of the text mutators
  struct lf_memo tried;
  struct lf_text parent, mutant, partner;
  struct lf_edit edit;
};

static void free_text_havoc(void *data) {
  struct text_havoc *havoc = data;
  lf_vocabulary_free(&havoc->vocabulary);
  lf_vocabulary_free(&havoc->target_words);
  for (uint32_t index = 0; index < havoc->samples.count; index++)
    free(havoc->samples.tokens[index].data);
  free(havoc->samples.tokens);
  free(havoc->users.items);
  free(havoc->accepted.items);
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

// The share of the time

static double rate_of(struct lf_yield yield) { return (yield.seeds + 1) / (yield.fuel + 1); }

static void add_yield(struct lf_yield *total, struct lf_yield yield) {
  const double kept = exp(-yield.fuel / MEMORY_FUEL);
  *total = (struct lf_yield){kept * total->seeds + yield.seeds, kept * total->fuel + yield.fuel};
}

bool lf_text_is_due(struct lf_engine *engine) { return text_havoc_of(engine)->credit >= 0; }

void lf_text_note_yield(struct lf_engine *engine, bool by_text, struct lf_yield yield) {
  struct text_havoc *havoc = text_havoc_of(engine);
  add_yield(by_text ? &havoc->of_text : &havoc->of_bytes, yield);
  const double text = TEXT_BIAS * rate_of(havoc->of_text), bytes = rate_of(havoc->of_bytes);
  const double share = fmin(fmax(text / (text + bytes), LEAST_SHARE), 1 - LEAST_SHARE);
  havoc->credit += (share - by_text) * yield.fuel;
}

// Partners

static bool is_accepted(const struct text_havoc *havoc, const struct lf_seed *seed) {
  return seed->exit_status == 0 ||
         (havoc->widest && seed->exit_status == havoc->widest->exit_status);
}

static void sort_new_seeds(struct text_havoc *havoc, const struct lf_corpus *corpus) {
  for (; havoc->sorted_count < corpus->count; havoc->sorted_count++) {
    const struct lf_seed *seed = lf_corpus_seed(corpus, havoc->sorted_count);
    if (!lf_looks_like_text(lf_bytes_of(seed)))
      continue;
    if (seed->depth == 0) {
      LF_APPEND(havoc->users.items, havoc->users.count, havoc->sorted_count);
      if (!havoc->widest || seed->edge_count > havoc->widest->edge_count)
        havoc->widest = seed;
    } else if (is_accepted(havoc, seed)) {
      LF_APPEND(havoc->accepted.items, havoc->accepted.count, havoc->sorted_count);
    }
  }
}

static struct lf_bytes choose_partner(struct text_havoc *havoc, struct lf_state *state,
                                      struct lf_bytes given) {
  struct lf_random *random = &state->random;
  if (havoc->samples.count && lf_random_one_in(random, SAMPLE_ODDS))
    return havoc->samples.tokens[lf_random_below(random, havoc->samples.count)];
  const struct ids *seeds =
      lf_random_one_in(random, 2) && havoc->accepted.count ? &havoc->accepted : &havoc->users;
  if (!seeds->count || (given.length && lf_random_one_in(random, 3)))
    return given;
  return lf_bytes_of(
      lf_corpus_seed(&state->corpus, seeds->items[lf_random_below(random, seeds->count)]));
}

// Mutants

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

uint32_t lf_text_fill_batch(struct lf_engine *engine, struct lf_bytes parent,
                            struct lf_bytes partner, uint32_t runs) {
  struct text_havoc *havoc = text_havoc_of(engine);
  struct lf_state *state = &engine->state;
  struct lf_mutation mutation = {.capacity = state->settings.longest_input_bytes,
                                 .random = &state->random,
                                 .dictionaries = state->dictionaries};
  parent.length = lf_min(parent.length, mutation.capacity);
  havoc->edit.mutation = &mutation;
  havoc->edit.partner = &havoc->partner;
  havoc->edit.vocabulary = &havoc->vocabulary;
  havoc->edit.target_words = &havoc->target_words;
  havoc->edit.adapts_names = state->settings.text_parts & LF_TEXT_NAMES;
  sort_new_seeds(havoc, &state->corpus);
  uint32_t added = 0;
  for (; added < runs && (mutation.data = lf_runner_room(&engine->runner, mutation.capacity));
       added++) {
    if (added % MUTANTS_PER_PARTNER == 0) {
      read_window(havoc, &havoc->partner,
                  choose_partner(havoc, state, partner.length ? partner : parent));
      if (added == 0 || parent.length > LF_WINDOW_BYTES)
        read_window(havoc, &havoc->parent, parent);
    }
    mutation.length = parent.length;
    memcpy(mutation.data, parent.data, parent.length);
    mutate(havoc, engine);
    lf_runner_add(&engine->runner, mutation.length);
  }
  havoc->edit.mutation = NULL;
  return added;
}
