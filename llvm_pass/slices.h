// Thin slices: where a line's values come from, and where those that it writes go.
//
// They follow values through locals, members, globals, calls and returns, but not the pointers to
// the objects that hold those values. Each is searched nearest first, and is cut off at a limit.
#ifndef LEOFUZZ_SLICES_H
#define LEOFUZZ_SLICES_H

#include "variables.h"

namespace leofuzz {

struct SliceStore {
  llvm::StoreInst *store;
  unsigned variable; // numbered from 0 within the slice
};

// The stores that feed the addresses, lengths and divisors in `code`, and the branches in it and
// just before it. Those that only copy a value into a local are left out.
std::vector<SliceStore> backwardSlice(const Variables &variables,
                                      llvm::ArrayRef<llvm::Instruction *> code, size_t mostStores);

// The accesses, divisions and library calls that depend on what `code` writes or tests.
std::vector<llvm::Instruction *>
forwardSlice(const Variables &variables, llvm::ArrayRef<llvm::Instruction *> code, size_t mostUses);

} // namespace leofuzz

#endif
