// The havoc mutators, for the engine and for a harness's calls of LLVMFuzzerMutate.
#ifndef LEOFUZZ_MUTATORS_H
#define LEOFUZZ_MUTATORS_H

#include "randomness.h"

struct lf_bytes {
  uint8_t *data;
  uint32_t length;
};

struct lf_dictionary {
  struct lf_bytes *tokens;
  uint32_t count;
};

enum { LF_USER_TOKENS, LF_PROGRAM_TOKENS, LF_DICTIONARIES };

// An input being changed, and what may go into it.
struct lf_mutation {
  uint8_t *data;
  uint32_t length, capacity;
  struct lf_random *random;
  const struct lf_dictionary *dictionaries; // LF_DICTIONARIES of them
  struct lf_bytes partner;                  // another seed, for splicing
  // If set, it is called after each lf_replace that changes the length.
  void (*on_resize)(struct lf_mutation *, uint32_t offset, uint32_t old_length, uint32_t length);
  void *follower; // for that function
};

struct lf_mutator {
  const char *name;
  bool (*apply)(struct lf_mutation *); // false if it does not suit this input
  uint8_t weight;
  bool moves_bytes; // changes the length, and so the offsets in the rest
};

extern const struct lf_mutator lf_mutators[];
extern const size_t lf_mutator_count;

// Applies a random stack of mutators.
void lf_mutate(struct lf_mutation *mutation);
// Applies one. False if it did not suit.
bool lf_mutate_once(struct lf_mutation *mutation);

// Replaces `old_length` bytes at `offset`; `bytes` may be NULL to leave the new ones unset.
// False if the result would not fit.
bool lf_replace(struct lf_mutation *mutation, uint32_t offset, uint32_t old_length,
                const uint8_t *bytes, uint32_t length);

#endif
