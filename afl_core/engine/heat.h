// Which bytes of an input are worth changing, learnt from how its mutants' runs turn out.
#ifndef LEOFUZZ_HEAT_H
#define LEOFUZZ_HEAT_H

#include "mutators.h"

// Chances out of UINT8_MAX, for each byte.
struct lf_heat {
  uint8_t *effects; // that changing it changes the run
  uint8_t *breaks;  // that the run then misses the pursued target
  uint8_t *weights; // for lf_mutation
  uint32_t length;
};

enum lf_lesson { LF_SAME_RUN, LF_OTHER_RUN, LF_MISSED_TARGET };

// For `input`, starting from what is known of `parent`. `known` may be NULL or empty.
struct lf_heat lf_heat_inherit(struct lf_bytes input, const struct lf_heat *known,
                               struct lf_bytes parent);
void lf_heat_learn(struct lf_heat *heat, struct lf_bytes parent, struct lf_bytes mutant,
                   enum lf_lesson lesson);
void lf_heat_free(struct lf_heat *heat);

#endif
