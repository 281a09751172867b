// Unit and property tests of the binary layer, which are run like those in units.c.
#include "binary/records.h"
#include "binary/streams.h"
#include "check.h"

enum { CAPACITY = 1 << 15, ROUNDS = 20000 };

static struct lf_random random_source = {1};
static const struct lf_dictionary no_tokens[LF_DICTIONARIES];
static struct lf_record_edit edit;
static uint8_t data[CAPACITY];

static uint32_t below(uint32_t bound) { return lf_random_below(&random_source, bound); }

static struct lf_mutation mutation_of(const char *bytes, uint32_t length) {
  return (struct lf_mutation){.data = memcpy(data, bytes, length),
                              .length = length,
                              .capacity = CAPACITY,
                              .random = &random_source,
                              .dictionaries = no_tokens};
}

static bool is_true(const struct lf_layout *layout, const struct lf_mutation *mutation) {
  struct lf_layout checked = *layout;
  lf_layout_check(&checked, (struct lf_bytes){mutation->data, mutation->length});
  return checked.count == layout->count;
}

// A record has a letter for its type, and a length. `L` holds others. The last byte is an offset.
static const char nested[] = "L\12\0a\2\0xyb\2\0zwc\1\0q\15";
static const struct lf_layout nested_layout = {{{1, 3, 13, 2, false, 0},
                                                {4, 6, 8, 2, false, 0},
                                                {9, 11, 13, 2, false, 0},
                                                {14, 16, 17, 2, false, 0},
                                                {17, 0, 13, 1, false, 0}},
                                               5};

static void test_lengths_and_offsets_follow_an_insertion(void) {
  struct lf_layout layout = nested_layout;
  struct lf_mutation mutation = mutation_of(nested, sizeof nested - 1);
  lf_layout_follow(&layout, &mutation);
  CHECK(lf_replace(&mutation, 8, 0, (const uint8_t *)"!!", 2));
  CHECK(memcmp(data, "L\14\0a\4\0xy!!b\2\0zwc\1\0q\17", mutation.length) == 0);
  CHECK(layout.count == 5 && is_true(&layout, &mutation));
  CHECK(lf_replace(&mutation, 10, 5, NULL, 0));
  CHECK(memcmp(data, "L\7\0a\4\0xy!!c\1\0q\12", mutation.length) == 0);
  CHECK(layout.count == 4 && is_true(&layout, &mutation));
}

static void test_a_wrong_length_stays_as_wrong(void) {
  struct lf_layout layout = nested_layout;
  struct lf_mutation mutation = mutation_of(nested, sizeof nested - 1);
  lf_layout_follow(&layout, &mutation);
  data[4] = 100;
  CHECK(lf_replace(&mutation, 7, 0, (const uint8_t *)"!", 1));
  CHECK(data[4] == 101 && data[1] == 11);
}

// The number of records, or -1 if they do not fill the bytes exactly.
static int count_records(const uint8_t *at, const uint8_t *end) {
  int count = 0;
  for (; end - at >= 3; count++)
    at += 3 + lf_read_integer(at + 1, 2, false);
  return at == end ? count : -1;
}

static void test_record_mutators_keep_a_list_well_formed(void) {
  static const char list[] = "a\2\0xyb\0\0c\3\0pqrd\1\0s";
  static const struct lf_layout list_layout = {{{1, 3, 5, 2, false, 0},
                                                {6, 8, 8, 2, false, 0},
                                                {9, 11, 14, 2, false, 0},
                                                {15, 17, 18, 2, false, 0}},
                                               4};
  unsigned well_formed = 0, fewer = 0, many = 0, new_types = 0;
  for (unsigned round = 0; round < ROUNDS; round++) {
    struct lf_layout layout = list_layout;
    struct lf_mutation mutation = mutation_of(list, sizeof list - 1);
    mutation.partner = (struct lf_bytes){(uint8_t *)list, sizeof list - 1};
    edit.mutation = &mutation, edit.layout = &layout, edit.partner_layout = &list_layout;
    lf_mutate_record(&edit);
    edit.mutation = NULL, edit.layout = NULL;
    CHECK(is_true(&layout, &mutation));
    const int count = count_records(data, data + mutation.length);
    well_formed += count >= 0;
    fewer += count == 3;
    many += count > 40;
    new_types += count == 5 && !strchr("abcd", data[0]);
  }
  CHECK(well_formed > ROUNDS * 3 / 4); // the last record has no gap after it
  CHECK(fewer && many && new_types);
}

static struct lf_layout any_layout(struct lf_bytes input) {
  struct lf_layout layout = {0};
  for (uint32_t count = below(LF_MOST_SPANS + 8); count > 0; count--) {
    struct lf_span span = {.width = 1 + below(3), .big_endian = below(2), .stream = below(3)};
    span.field = below(input.length - span.width + 1);
    span.start = below(2) ? span.field + span.width : below(input.length + 1);
    span.end = span.start + below(input.length - span.start + 1);
    lf_layout_add(&layout, span);
  }
  return layout;
}

static void test_any_layout_stays_within_its_input(void) {
  static uint8_t partner[200];
  for (unsigned round = 0; round < ROUNDS; round++) {
    const uint32_t length = 3 + below(200), capacity = length + below(2000);
    struct lf_mutation mutation = mutation_of("", 0);
    mutation.data = calloc(capacity, 1), mutation.length = length, mutation.capacity = capacity;
    mutation.partner = (struct lf_bytes){partner, sizeof partner};
    struct lf_layout layout = any_layout((struct lf_bytes){mutation.data, length});
    const struct lf_layout partner_layout = any_layout(mutation.partner);
    lf_layout_follow(&layout, &mutation);
    edit.mutation = &mutation, edit.layout = &layout, edit.partner_layout = &partner_layout;
    for (unsigned edits = 0; edits < 8; edits++) {
      (void)(below(2) ? lf_mutate_record(&edit) : lf_mutate_once(&mutation));
      for (const struct lf_span *span = layout.spans; span < layout.spans + layout.count; span++)
        CHECK(span->start <= span->end && lf_span_extent(span).end <= mutation.length);
    }
    edit.mutation = NULL, edit.layout = NULL, edit.partner_layout = NULL;
    lf_seal_streams(&layout, (struct lf_bytes){mutation.data, mutation.length});
    free(mutation.data);
  }
}

static void check_stream(const char *before, uint32_t length, const char *after) {
  struct lf_layout layout = {0};
  struct lf_mutation mutation = mutation_of(before, length);
  lf_find_streams(&layout, (struct lf_bytes){data, length});
  CHECK(layout.count == 1);
  lf_layout_follow(&layout, &mutation);
  CHECK(lf_replace(&mutation, layout.spans[0].end, 0, (const uint8_t *)"bc", 2));
  lf_seal_streams(&layout, (struct lf_bytes){data, mutation.length});
  CHECK(memcmp(data, after, mutation.length) == 0);
}

// "a" becomes "abc".
static void test_a_stream_is_sealed_after_an_edit(void) {
  check_stream("\x78\1\1\1\0\xfe\xff\x61\0\x62\0\x62", 12,
               "\x78\1\1\3\0\xfc\xff\x61\x62\x63\2\x4d\1\x27");
  check_stream("\1\1\0\xfe\xff\x61\x43\xbe\xb7\xe8\1\0\0\0", 14,
               "\1\3\0\xfc\xff\x61\x62\x63\xc2\x41\x24\x35\3\0\0\0");
  struct lf_layout layout = {0};
  lf_find_streams(&layout, (struct lf_bytes){(uint8_t *)"\1\1\0\xfe\xff\x61\0\x62\0\x63", 10});
  CHECK(layout.count == 0);
}

int main(int argc, char **argv) {
  static const struct test tests[] = {
      TEST(lengths_and_offsets_follow_an_insertion), TEST(a_wrong_length_stays_as_wrong),
      TEST(record_mutators_keep_a_list_well_formed), TEST(any_layout_stays_within_its_input),
      TEST(a_stream_is_sealed_after_an_edit),
  };
  return run_named(tests, LF_COUNT(tests), argc, argv);
}
