// The words that the program has among its strings, in the groups in which it has them.
#ifndef LEOFUZZ_VOCABULARY_H
#define LEOFUZZ_VOCABULARY_H

#include "core/support.h"
#include "mutators.h"

struct lf_vocabulary {
  struct lf_word {
    struct lf_bytes text;
    uint32_t group_start, group_size;
    uint32_t namesake; // 1 + an earlier word with the same key, or 0
  } *words;
  uint32_t count;
  struct lf_table latest; // by key: 1 + a word
};

// The same in either case, and with or without leading signs.
uint32_t lf_word_key(struct lf_bytes word);

// Adds copies of the words in `list`, which has a space after each.
void lf_vocabulary_add_group(struct lf_vocabulary *vocabulary, struct lf_bytes list);
bool lf_vocabulary_has(const struct lf_vocabulary *vocabulary, uint32_t key);
// That word in one of its groups, more often a large one; NULL if it is in none.
const struct lf_word *lf_vocabulary_find(const struct lf_vocabulary *vocabulary, uint32_t key,
                                         struct lf_random *random);
bool lf_vocabulary_groups(const struct lf_vocabulary *vocabulary, uint32_t key,
                          const struct lf_word *with);
void lf_vocabulary_free(struct lf_vocabulary *vocabulary); // leaves it empty

#endif
