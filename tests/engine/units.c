// Unit tests of the engine's parts. `units NAME` runs one; test_core.py builds this with the
// sanitizers and runs them all.
#include "check.h"
#include "core/corpus.h"
#include "novelty.h"
#include "stages/replacements.h"

static struct lf_random random_source = {1};

static void test_buckets(void) {
  static const unsigned starts[] = {1, 2, 3, 4, 8, 16, 32, 128, 256};
  CHECK(lf_bucket(0) == 0);
  for (unsigned bit = 0; bit < 8; bit++)
    for (unsigned hits = starts[bit]; hits < starts[bit + 1]; hits++)
      CHECK(lf_bucket(hits) == 1U << bit);
}

// Every count, against every single missing bucket, in several lanes.
static void test_novelty(void) {
  alignas(LF_VECTOR_BYTES) uint8_t hits[96], seen[96];
  for (unsigned lane = 0; lane < 70; lane += 3)
    for (unsigned count = 0; count < 256; count++)
      for (unsigned bit = 0; bit < 8; bit++) {
        memset(hits, 0, sizeof hits);
        memset(seen, 0, sizeof seen);
        hits[lane] = count;
        seen[lane] = ~(1U << bit);
        const bool is_new = lf_bucket(count) == 1U << bit;
        CHECK(lf_has_news(hits, seen, 70) == is_new);
        CHECK(lf_has_news_scalar(hits, seen, 70) == is_new);
      }
}

static struct lf_maps run, seen[LF_ENDINGS];
static uint8_t unstable[64];
static struct lf_coverage coverage = {&run, seen, 64, 2, 0, 0, unstable};

static void test_coverage(void) {
  run.edges[63] = 4;
  CHECK(lf_coverage_merge(&coverage, LF_ENDED_WELL).edges && coverage.edges_found == 1);
  CHECK(lf_coverage_merge(&coverage, LF_ENDED_IN_CRASH).edges && coverage.edges_found == 1);
  const uint64_t path = lf_coverage_path(&coverage);
  uint8_t *buckets = lf_coverage_buckets(&coverage);
  run.edges[63] = 7;
  CHECK(!lf_coverage_merge(&coverage, LF_ENDED_WELL).edges && lf_coverage_path(&coverage) == path);
  run.probes[1] = 1;
  const struct lf_news news = lf_coverage_merge(&coverage, LF_ENDED_WELL);
  CHECK(news.probes && !news.edges);
  const uint64_t probed_path = lf_coverage_path(&coverage);
  run.edges[5] = 1;
  CHECK(probed_path != path && lf_coverage_path(&coverage) != probed_path);
  lf_coverage_mark_unstable(&coverage, buckets);
  CHECK(coverage.edges_unstable == 1 && lf_coverage_path(&coverage) == probed_path);
  run.edges[5] = 200;
  CHECK(!lf_coverage_merge(&coverage, LF_ENDED_WELL).edges);
  free(buckets);
}

static void add_seed(struct lf_corpus *corpus, const char *edges, uint64_t cost) {
  for (unsigned edge = 0; edges[edge]; edge++)
    run.edges[edge] = edges[edge] == '1';
  lf_corpus_add(corpus, &(struct lf_seed){.data = unstable, .length = 1, .cost = cost}, &coverage);
  lf_corpus_choose_favoured(corpus, coverage.edge_count);
}

static void test_favoured(void) {
  struct lf_corpus corpus = {.best = (struct lf_entry **)lf_zeroed(64 * sizeof(void *))};
  add_seed(&corpus, "1100", 50);
  add_seed(&corpus, "0110", 90);
  CHECK(corpus.favoured_count == 2);
  add_seed(&corpus, "1110", 10); // cheaper than both, and covers both
  add_seed(&corpus, "1111", 99); // costly, but alone on the last edge
  add_seed(&corpus, "0100", 5);  // cheapest, but on an edge that is covered anyway
  for (unsigned id = 0; id < 5; id++)
    CHECK(corpus.entries[id]->seed.favoured == (id == 2 || id == 3));
  CHECK(!lf_corpus_choose_favoured(&corpus, coverage.edge_count));
  lf_corpus_add(&corpus, &(struct lf_seed){.data = unstable, .length = 1, .cost = 1}, &coverage);
  CHECK(lf_corpus_choose_favoured(&corpus, coverage.edge_count));
  lf_corpus_free(&corpus);
}

static void test_table(void) {
  struct lf_table table = {0};
  for (uint64_t key = 0; key < 5000; key++)
    *lf_table_at(&table, key << 20) += key + 1;
  for (uint64_t key = 0; key < 5000; key++)
    CHECK(*lf_table_at(&table, key << 20) == key + 1);
  CHECK(table.used == 5000 && *lf_table_at(&table, 7) == 0);
  lf_table_free(&table);
}

static unsigned remembered(const struct lf_memo *memo, uint64_t first) {
  unsigned count = 0;
  for (uint64_t key = first; key < first + 10000; key++)
    count += lf_memo_has(memo, lf_mix(0, key));
  return count;
}

static void test_a_memo_keeps_recent_hashes_and_forgets_old_ones(void) {
  const uint64_t end = 4ULL * LF_MEMO_SLOTS;
  struct lf_memo memo = {0};
  CHECK(remembered(&memo, 0) == 0);
  for (uint64_t key = 0; key < end; key++)
    lf_memo_add(&memo, lf_mix(0, key));
  CHECK(remembered(&memo, end - 10000) > 9950);
  CHECK(remembered(&memo, 0) < 300);
  CHECK(remembered(&memo, end) < 3);
  free(memo.marks);
}

static struct lf_bytes token = {(uint8_t *)"TOKEN", 5};
static const struct lf_dictionary dictionaries[LF_DICTIONARIES] = {{&token, 1}, {&token, 1}};

// In a block of exactly its capacity, so that the sanitizer sees any slip.
static struct lf_mutation random_input(uint32_t length, uint32_t capacity) {
  static uint8_t partner[40] = "a partner with the number 1234 inside it";
  struct lf_mutation input = {.data = lf_zeroed(capacity),
                              .length = length,
                              .capacity = capacity,
                              .random = &random_source,
                              .dictionaries = dictionaries,
                              .partner = {partner, lf_random_below(&random_source, 41)}};
  for (uint32_t index = 0; index < length; index++)
    input.data[index] = lf_random_next(&random_source);
  return input;
}

static void test_each_mutator_changes_inputs_within_bounds(void) {
  for (const struct lf_mutator *mutator = lf_mutators; mutator < lf_mutators + lf_mutator_count;
       mutator++) {
    unsigned changed = 0;
    for (unsigned trial = 0; trial < 3000; trial++) {
      const uint32_t length = lf_random_below(&random_source, trial % 3 ? 200 : 4);
      struct lf_mutation input = random_input(length, lf_max(1, length + (trial % 2 ? 5000 : 0)));
      uint8_t *before = lf_duplicate(input.data, length);
      const bool applied = mutator->apply(&input);
      const bool differs = input.length != length || memcmp(before, input.data, length) != 0;
      CHECK(input.length <= input.capacity);
      CHECK(mutator->moves_bytes || input.length == length);
      CHECK(applied || !differs);
      changed += differs;
      free(before);
      free(input.data);
    }
    check(changed > 750, mutator->name, __LINE__);
  }
}

static void test_havoc_reaches_every_value_and_grows_an_empty_input(void) {
  bool values[4][256] = {0};
  unsigned grown = 0;
  for (unsigned trial = 0; trial < 200000; trial++) {
    struct lf_mutation input = random_input(0, 16);
    input.length = trial % 100 ? 4 : 0;
    lf_mutate(&input);
    grown += trial % 100 == 0 && input.length > 0;
    for (unsigned index = 0; index < 4 && input.length == 4; index++)
      values[index][input.data[index]] = true;
    free(input.data);
  }
  CHECK(!memchr(values, false, sizeof values));
  CHECK(grown > 1000);
}

struct expectation {
  const char *input, *wanted;
  uint32_t length;
  unsigned proposals;
  bool is_met;
};

static void apply_proposal(void *context, const struct lf_replacement *edit) {
  struct expectation *expected = context;
  uint8_t data[128];
  struct lf_mutation input = {.data = data, .length = expected->length, .capacity = sizeof data};
  memcpy(data, expected->input, input.length);
  CHECK(edit->offset + edit->old_length <= input.length);
  CHECK(lf_replace(&input, edit->offset, edit->old_length, edit->bytes, edit->length));
  expected->proposals++;
  expected->is_met |=
      input.length == strlen(expected->wanted) && !memcmp(data, expected->wanted, input.length);
}

static struct lf_comparison integers(unsigned width, uint64_t left, uint64_t right, uint8_t flags) {
  struct lf_comparison comparison = {.flags = flags, .left.length = width, .right.length = width};
  lf_write_integer(comparison.left.bytes, width, false, left);
  lf_write_integer(comparison.right.bytes, width, false, right);
  return comparison;
}

static bool proposes(const char *input, struct lf_comparison comparison, const char *wanted) {
  struct expectation expected = {input, wanted, strlen(input), 0, false};
  const struct lf_coloured_pair inputs = {(const uint8_t *)input, (const uint8_t *)input,
                                          expected.length};
  lf_find_replacements(&inputs, &comparison, &comparison, &random_source, apply_proposal,
                       &expected);
  return expected.is_met;
}

static void test_replacements(void) {
  const uint8_t order = LF_COMPARES_ORDER, text = LF_COMPARES_BYTES | LF_COMPARES_STRINGS;
  CHECK(proposes("..abcd", integers(4, 0x64636261, 0x34333231, 0), "..1234"));
  CHECK(proposes("..abcd", integers(4, 0x61626364, 0x34333231, 0), "..4321"));
  CHECK(proposes("..abcd", integers(4, 0x34333231, 0x64636261, 0), "..1234"));
  CHECK(!proposes("..abcd", integers(4, 0x34333231, 0x64636261, LF_COMPARES_CONSTANT), "..1234"));
  CHECK(proposes("..abcd", integers(8, 0x6362, 0x3231, 0), "..a12d"));
  CHECK(proposes("a\xfe", integers(4, -2, -3, 0), "a\xfd"));
  CHECK(!proposes("..ab", integers(4, 0x6261, 0x333231, 0), "..12"));
  CHECK(proposes("a", integers(4, 'a', 'm', order), "n"));
  CHECK(proposes("a", integers(4, 'a', 'm', order), "l"));
  CHECK(!proposes("a", integers(4, 'a', 'm', 0), "n"));
  CHECK(proposes("n=42;", integers(4, 42, 123456, 0), "n=123456;"));
  CHECK(proposes("n=42;", integers(8, 42, -7, 0), "n=-7;"));
  CHECK(proposes("n=42;", integers(4, 42, 4000000000, 0), "n=4000000000;"));
  const struct lf_comparison words = {.flags = text, .left = {3, "put"}, .right = {6, "delete"}};
  CHECK(proposes("> put x", words, "> delete x"));
  CHECK(proposes(">\3putx", words, ">\6deletex"));
  const struct lf_comparison key = {
      .flags = text | LF_COMPARES_KEY, .left = words.left, .right = words.right};
  CHECK(proposes("> PuT x", words, "> delete x"));
  CHECK(proposes("> put x", key, "> delete x"));
  CHECK(proposes("> p x", words, "> delete x"));
  CHECK(!proposes("> p x", key, "> delete x"));
  const struct lf_comparison no_key = {.flags = key.flags, .right = key.right};
  CHECK(proposes("> \n", no_key, "> delete\n"));
}

static void test_colouring_narrows_the_places(void) {
  struct expectation expected = {"aaaaaaaa", "aaaaaZaa", 8, 0, false};
  const struct lf_coloured_pair inputs = {(const uint8_t *)expected.input,
                                          (const uint8_t *)"bcdefghi", 8};
  const struct lf_comparison plain = integers(1, 'a', 'Z', LF_COMPARES_CONSTANT);
  const struct lf_comparison coloured = integers(1, 'g', 'Z', LF_COMPARES_CONSTANT);
  lf_find_replacements(&inputs, &plain, &coloured, &random_source, apply_proposal, &expected);
  CHECK(expected.is_met && expected.proposals == 1);
}

// The program under test can write anything into the log.
static void test_garbage_in_the_log_is_harmless(void) {
  uint8_t *input = lf_zeroed(9);
  struct expectation expected = {(const char *)input, "", 9, 0, false};
  for (unsigned trial = 0; trial < 100000; trial++) {
    struct lf_comparison entries[2];
    for (size_t index = 0; index < sizeof entries; index++)
      ((uint8_t *)entries)[index] = lf_random_one_in(&random_source, 2)
                                        ? 0
                                        : lf_random_below(&random_source, trial % 2 ? 10 : 256);
    lf_find_replacements(&(struct lf_coloured_pair){input, input, 9}, &entries[0], &entries[1],
                         &random_source, apply_proposal, &expected);
  }
  CHECK(expected.proposals > 0);
  free(input);
}

int main(int argc, char **argv) {
  static const struct test tests[] = {
      TEST(buckets),
      TEST(novelty),
      TEST(coverage),
      TEST(favoured),
      TEST(table),
      TEST(a_memo_keeps_recent_hashes_and_forgets_old_ones),
      TEST(each_mutator_changes_inputs_within_bounds),
      TEST(havoc_reaches_every_value_and_grows_an_empty_input),
      TEST(replacements),
      TEST(colouring_narrows_the_places),
      TEST(garbage_in_the_log_is_harmless),
  };
  return run_named(tests, LF_COUNT(tests), argc, argv);
}
