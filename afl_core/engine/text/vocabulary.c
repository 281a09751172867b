#include "vocabulary.h"

#include <stdlib.h>

#include "lexer.h"

enum { MOST_NAMESAKES = 16 }; // that are looked at; a guess

// FNV-1a.
uint32_t lf_word_key(struct lf_bytes word) {
  uint32_t key = 0x811c9dc5, at = 0;
  while (at < word.length && !lf_is_word_byte(word.data[at]))
    at++;
  for (; at < word.length; at++)
    key = (key ^ (word.data[at] | ' ')) * 0x01000193;
  return key;
}

void lf_vocabulary_add_group(struct lf_vocabulary *vocabulary, struct lf_bytes list) {
  const uint32_t first = vocabulary->count;
  for (uint32_t start = 0, end = 0; end < list.length; end++) {
    if (list.data[end] != ' ')
      continue;
    const struct lf_bytes text = {lf_duplicate(list.data + start, end - start), end - start};
    uint64_t *latest = lf_table_at(&vocabulary->latest, lf_word_key(text));
    const struct lf_word word = {.text = text, .group_start = first, .namesake = *latest};
    LF_APPEND(vocabulary->words, vocabulary->count, word);
    *latest = vocabulary->count;
    start = end + 1;
  }
  for (uint32_t index = first; index < vocabulary->count; index++)
    vocabulary->words[index].group_size = vocabulary->count - first;
}

static const struct lf_word *word_at(const struct lf_vocabulary *vocabulary, uint64_t link) {
  return link ? &vocabulary->words[link - 1] : NULL;
}

static const struct lf_word *latest_with(const struct lf_vocabulary *vocabulary, uint32_t key) {
  const uint64_t *link = lf_table_find(&vocabulary->latest, key);
  return word_at(vocabulary, link ? *link : 0);
}

bool lf_vocabulary_has(const struct lf_vocabulary *vocabulary, uint32_t key) {
  return latest_with(vocabulary, key);
}

const struct lf_word *lf_vocabulary_find(const struct lf_vocabulary *vocabulary, uint32_t key,
                                         struct lf_random *random) {
  const struct lf_word *word = latest_with(vocabulary, key), *chosen = NULL;
  for (uint32_t seen = 0, total = 0; word && seen < MOST_NAMESAKES; seen++) {
    total += word->group_size;
    if (lf_random_below(random, total) < word->group_size)
      chosen = word;
    word = word_at(vocabulary, word->namesake);
  }
  return chosen;
}

bool lf_vocabulary_groups(const struct lf_vocabulary *vocabulary, uint32_t key,
                          const struct lf_word *with) {
  const struct lf_word *word = latest_with(vocabulary, key);
  for (uint32_t seen = 0; word && seen < MOST_NAMESAKES; seen++) {
    if (word->group_start == with->group_start)
      return true;
    word = word_at(vocabulary, word->namesake);
  }
  return false;
}

void lf_vocabulary_free(struct lf_vocabulary *vocabulary) {
  for (uint32_t index = 0; index < vocabulary->count; index++)
    free(vocabulary->words[index].text.data);
  free(vocabulary->words);
  lf_table_free(&vocabulary->latest);
  *vocabulary = (struct lf_vocabulary){0};
}
