// Which bytes of an input are worth changing, learnt from how its mutants' runs turn out.
#ifndef LEOFUZZ_HEAT_H
#define LEOFUZZ_HEAT_H

#include "mutators.h"

// What a change may do to a run.
enum lf_effect {
  LF_ALTERS_RUN,    // its path or its cost
  LF_ALTERS_VALUES, // those that are watched for the pursued step
  LF_SPOILS_RUN,    // it misses that step, or is cut short
  LF_EFFECTS
};

struct lf_heat {
  uint8_t (*chances)[LF_EFFECTS]; // for each byte, out of UINT8_MAX
  uint32_t length;
};

// For `input`, starting from what is known of `parent`, which may be nothing.
struct lf_heat lf_heat_inherit(struct lf_bytes input, const struct lf_heat *known,
                               struct lf_bytes parent);
void lf_heat_learn(struct lf_heat *heat, struct lf_bytes parent, struct lf_bytes mutant,
                   const bool effects[LF_EFFECTS]);
// For changes that have one of the first two effects and not the last. The caller frees the sums.
// Empty if no byte is likely to alter values.
struct lf_weights lf_heat_weights(const struct lf_heat *heat, enum lf_effect wanted);
void lf_heat_free(struct lf_heat *heat);

#endif
