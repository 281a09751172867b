// The job `observe`, for `leofuzz explain`. afl_core/observer/observation.h says what is recorded.
#ifndef LEOFUZZ_OBSERVE_H
#define LEOFUZZ_OBSERVE_H

#include "program_index.h"

namespace leofuzz {

void insertObservers(const ProgramIndex &index);

} // namespace leofuzz

#endif
