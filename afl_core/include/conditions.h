// Which targets' conditions hold. llvm_pass/conditions.cpp inserts the code that sets the flags.
#ifndef LEOFUZZ_INCLUDE_CONDITIONS_H
#define LEOFUZZ_INCLUDE_CONDITIONS_H

#include <stdint.h>

// Of those that hold in this thread; 0 for none. Only a program with conditions has it.
__attribute__((weak)) uint32_t lf_conditions_hash(void);

#endif
