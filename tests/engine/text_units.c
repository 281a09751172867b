// Unit and property tests of the text layer, which are run like those in units.c.
#include "check.h"
#include "text/literals.h"
#include "text/text_mutators.h"

static struct lf_random random_source = {1};
static struct lf_vocabulary vocabulary, target_words;
static struct lf_text own, partner;

static struct lf_bytes bytes_of(const char *text) {
  return (struct lf_bytes){(uint8_t *)text, strlen(text)};
}

static uint32_t below(uint32_t bound) { return lf_random_below(&random_source, bound); }

// `wanted` has a tilde between two fragments, in any order.
static void check_fragments(const char *text, enum lf_fragment_kind kind, const char *wanted) {
  lf_text_read(&own, bytes_of(text), 0, &vocabulary);
  char list[256], entry[256];
  (void)snprintf(list, sizeof list, "~%s~", wanted);
  size_t length = 0;
  for (const struct lf_fragment *each = own.fragments; each < own.fragments + own.count; each++)
    if (each->kind == kind) {
      length +=
          snprintf(entry, sizeof entry, "~%.*s~", each->end - each->start, text + each->start) - 1;
      check(strstr(list, entry), entry, __LINE__);
    }
  check(length == (*wanted ? strlen(wanted) + 1 : 0), wanted, __LINE__);
}

static void test_code_is_read_into_fragments(void) {
  const char *code = "if (a[1] < b) { go(x.y, \"s)\"); n = 2.5; } /* it's */\r\nend\n";
  check_fragments(code, LF_KEYWORD, "if~go");
  check_fragments(code, LF_NAME, "a~b~x~y~s~n~end");
  check_fragments(code, LF_NUMBER, "1~2.5");
  check_fragments(code, LF_STRING, "\"s)\"");
  check_fragments(code, LF_GROUP, "(a[1] < b)~{ go(x.y, \"s)\"); n = 2.5; }");
  check_fragments(code, LF_SUFFIX, "[1]~(x.y, \"s)\")");
  check_fragments(code, LF_ITEM, "1~a[1] < b~x.y~\"s)\"");
  check_fragments(code, LF_STATEMENT, "go(x.y, \"s)\");~n = 2.5;");
  check_fragments(code, LF_OPERATOR, "<~.~=");
  check_fragments(code, LF_COMMENT, "/* it's */");
  check_fragments("a (\n) \r\n\nb", LF_LINE, "a (\n)~b");
  check_fragments("it's 'a\\'b' \"c\nd\"", LF_STRING, "'a\\'b'");
  check_fragments("caf\xe9 \xe6\x97\xa5", LF_NAME, "caf\xe9~\xe6\x97\xa5");
}

static void test_tags_are_paired_by_name(void) {
  const char *page = "<p:a k=\"1>\" j><br><b/>(</p:a><ab></a>";
  check_fragments(page, LF_ELEMENT, "<p:a k=\"1>\" j><br><b/>(</p:a>~<br>~<b/>~<ab>~</a>");
  check_fragments(page, LF_ATTRIBUTE, "k=\"1>\"~j");
  check_fragments(page, LF_TAG_NAME, "a~br~b~ab~a");
  check_fragments("for (i=0; i<n; i++) p->q;", LF_ELEMENT, "");
}

static void test_text_is_told_from_other_bytes(void) {
  CHECK(lf_looks_like_text(bytes_of("a b")));
  CHECK(lf_looks_like_text(bytes_of("\xef\xbb\xbfna\xefve\r\n")));
  CHECK(!lf_looks_like_text(bytes_of("")));
  CHECK(!lf_looks_like_text(bytes_of("xxxxxxxx")));
  CHECK(!lf_looks_like_text((struct lf_bytes){(uint8_t *)"GIF89a \0\1 some words", 20}));
}

static void test_words_are_found_in_any_case_and_group(void) {
  const struct lf_word *word =
      lf_vocabulary_find(&vocabulary, lf_word_key(bytes_of("BYTE")), &random_source);
  CHECK(word && word->text.length == 5 && memcmp(word->text.data, ".byte", 5) == 0);
  CHECK(lf_vocabulary_groups(&vocabulary, lf_word_key(bytes_of("word")), word));
  CHECK(!lf_vocabulary_groups(&vocabulary, lf_word_key(bytes_of("if")), word));
  CHECK(!lf_vocabulary_has(&vocabulary, lf_word_key(bytes_of("bytes"))));
}

// In a block of exactly its size, so that the sanitizer sees any slip.
static struct lf_bytes random_text(uint32_t length) {
  static const char *const pieces[] = {"(",    ")",    "[",  "]",  "{",  "}",  "<a",  "<b>",
                                       "</a>", "</b>", "/>", ">",  "<!", "\"", "'",   "\\",
                                       "/*",   "*/",   "go", "if", "x",  "yy", "1.5", "7",
                                       " ",    " ",    "\n", ";",  ",",  "|",  "=",   "\xff"};
  const struct lf_bytes text = {lf_zeroed(length), length};
  for (uint32_t at = 0; at < length;)
    for (const char *piece = pieces[below(LF_COUNT(pieces))]; *piece && at < length; piece++)
      text.data[at++] = below(64) ? (uint8_t)*piece : below(256);
  return text;
}

// The caller frees the mutant. Its length is 0 if the mutator did not apply.
static struct lf_bytes mutant_of(const struct lf_text_mutator *mutator, struct lf_bytes input,
                                 uint32_t capacity) {
  static struct lf_bytes token = {(uint8_t *)"TOKEN", 5};
  static const struct lf_dictionary dictionaries[LF_DICTIONARIES] = {{&token, 1}};
  static struct lf_edit edit;
  struct lf_mutation mutation = {.data = lf_zeroed(capacity),
                                 .length = input.length,
                                 .capacity = capacity,
                                 .random = &random_source,
                                 .dictionaries = dictionaries};
  memcpy(mutation.data, input.data, input.length);
  edit.mutation = &mutation, edit.own = &own, edit.partner = &partner, edit.draft_length = 0;
  edit.vocabulary = &vocabulary, edit.target_words = &target_words;
  const bool applied = mutator->apply(&edit);
  edit.mutation = NULL;
  const bool differs =
      mutation.length != input.length || memcmp(mutation.data, input.data, input.length) != 0;
  check(applied == differs && mutation.length <= capacity, mutator->name, __LINE__);
  return (struct lf_bytes){mutation.data, applied ? mutation.length : 0};
}

static void read_and_check(struct lf_text *text, struct lf_bytes input) {
  lf_text_read(text, input, lf_choose_window(input, &random_source), &vocabulary);
  CHECK(text->offset + text->window.length <= input.length &&
        text->window.length <= LF_WINDOW_BYTES);
  for (const struct lf_fragment *each = text->fragments; each < text->fragments + text->count;
       each++)
    CHECK(each->start + (each->kind != LF_INSIDE) <= each->end && each->end <= text->window.length);
}

static void try_each_mutator(struct lf_bytes input, struct lf_bytes other, uint32_t capacity) {
  read_and_check(&own, input);
  read_and_check(&partner, other);
  for (size_t index = 0; index < lf_text_mutator_count; index++)
    free(mutant_of(&lf_text_mutators[index], input, capacity).data);
}

static void test_any_bytes_are_read_and_mutated_within_bounds(void) {
  for (unsigned trial = 0; trial < 3000; trial++) {
    const struct lf_bytes input = random_text(below(trial % 100 ? 60 : 3 * LF_WINDOW_BYTES));
    const struct lf_bytes other = random_text(below(60));
    try_each_mutator(input, other, lf_max(1, input.length + (trial % 2 ? 5000 : below(4))));
    free(input.data);
    free(other.data);
  }
}

static void test_a_huge_or_deep_input_is_read_in_part(void) {
  static const char *const units[] = {"(", "<a>", "\"", "\\\"", "/*", "a,", "x"};
  const struct lf_bytes input = {lf_zeroed(1 << 20), 1 << 20};
  for (size_t unit = 0; unit < LF_COUNT(units); unit++) {
    for (uint32_t at = 0, length = strlen(units[unit]); at < input.length; at++)
      input.data[at] = unit == 0 && at % 4000 >= 2000 ? ')' : units[unit][at % length];
    try_each_mutator(input, input, input.length + 100);
  }
  free(input.data);
}

static bool is_balanced(struct lf_bytes text) {
  uint8_t *open = lf_zeroed(text.length);
  uint32_t depth = 0, at = 0;
  for (; at < text.length; at++) {
    const uint8_t byte = text.data[at];
    if (strchr("([{", byte))
      open[depth++] = byte == '(' ? ')' : byte + 2;
    else if (depth && open[depth - 1] == byte)
      depth--;
    else if (strchr(")]}", byte))
      break;
  }
  free(open);
  return at == text.length && !depth;
}

static void test_each_mutator_changes_text_and_keeps_its_brackets_paired(void) {
  const struct lf_bytes input =
      bytes_of("let a = go([1, b], \"s\");\nif (a + 2) { b = (c[3]); }\n");
  read_and_check(&own, input);
  read_and_check(&partner, bytes_of("x = {k: f(y, 4)}; /* z */\ngo(x * [5]);\n"));
  for (size_t index = 0; index < lf_text_mutator_count; index++) {
    const struct lf_text_mutator *mutator = &lf_text_mutators[index];
    unsigned changed = 0;
    for (unsigned trial = 0; trial < 400; trial++) {
      const struct lf_bytes mutant = mutant_of(mutator, input, 1 << 15);
      check(is_balanced(mutant), mutator->name, __LINE__);
      changed += mutant.length > 0;
      free(mutant.data);
    }
    check(changed > 100, mutator->name, __LINE__);
  }
}

static bool makes(const char *name, const char *input, const char *other, const char *wanted) {
  const struct lf_text_mutator *mutator = lf_text_mutators;
  while (strcmp(mutator->name, name) != 0)
    mutator++;
  read_and_check(&own, bytes_of(input));
  read_and_check(&partner, bytes_of(other));
  bool is_made = false;
  for (unsigned trial = 0; trial < 3000 && !is_made; trial++) {
    const struct lf_bytes mutant = mutant_of(mutator, bytes_of(input), 100);
    is_made = mutant.length == strlen(wanted) && memcmp(mutant.data, wanted, mutant.length) == 0;
    free(mutant.data);
  }
  return is_made;
}

static void test_edits_follow_the_syntax(void) {
  CHECK(makes("delete_member", "f(a, b)", "", "f(a)"));
  CHECK(makes("insert_member", "f(a; b)", "g(7)", "f(a; b;7)"));
  CHECK(makes("wrap", "f(x)", "a[1]", "f(a[x])"));
  CHECK(makes("repeat_member", "<a k=\"v\"/>", "", "<a k=\"v\"/><a k=\"v2\"/><a k=\"v1\"/>"));
  CHECK(makes("repeat_nesting", "<a><b/></a>", "", "<a><a><a><b/></a></a></a>"));
  CHECK(makes("replace_keyword", "<x:if>1</x:if>", "", "<x:go>1</x:go>"));
  CHECK(makes("replace_keyword", ".byte 1", "", ".word 1"));
  CHECK(makes("insert_keyword_member", "if 1\n", "", "if 1\nTOKEN 1\n"));
}

static void test_a_sweep_gives_each_number_and_string_each_literal(void) {
  static struct lf_edit edit;
  const struct lf_bytes input = bytes_of("f(7, x, 'b')");
  read_and_check(&own, input);
  char all[1024] = "";
  for (size_t step = 0, used = 0; step < lf_sweep_steps(&own); step++) {
    uint8_t data[64];
    struct lf_mutation mutation = {.data = memcpy(data, input.data, input.length),
                                   .length = input.length,
                                   .capacity = sizeof data};
    edit.mutation = &mutation, edit.own = &own;
    CHECK(lf_sweep(&edit, step));
    edit.mutation = NULL;
    used += snprintf(all + used, sizeof all - used, "%.*s", (int)mutation.length, (char *)data);
  }
  CHECK(strstr(all, "f(\"\", x, 'b')f(7, x, \"\")f(0, x, 'b')") == all);
  CHECK(strstr(all, "f(7, x, 2147483647)") && strstr(all, "f(7, x, {})"));
  CHECK(strstr(all, "f(nan, x, 'b')"));
}

int main(int argc, char **argv) {
  static const struct test tests[] = {
      TEST(code_is_read_into_fragments),
      TEST(tags_are_paired_by_name),
      TEST(text_is_told_from_other_bytes),
      TEST(words_are_found_in_any_case_and_group),
      TEST(any_bytes_are_read_and_mutated_within_bounds),
      TEST(a_huge_or_deep_input_is_read_in_part),
      TEST(each_mutator_changes_text_and_keeps_its_brackets_paired),
      TEST(edits_follow_the_syntax),
      TEST(a_sweep_gives_each_number_and_string_each_literal),
  };
  lf_vocabulary_add_group(&vocabulary, bytes_of("if go "));
  lf_vocabulary_add_group(&vocabulary, bytes_of(".byte .word "));
  lf_vocabulary_add_group(&target_words, bytes_of("go "));
  return run_named(tests, LF_COUNT(tests), argc, argv);
}
