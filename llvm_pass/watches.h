// Shows the runtime the values that matter to a step, while that step is pursued.
#ifndef LEOFUZZ_WATCHES_H
#define LEOFUZZ_WATCHES_H

#include "slices.h"

namespace leofuzz {

// What is watched for one step.
struct WatchedCode {
  std::vector<llvm::Instruction *> line; // of a target
  std::vector<llvm::BasicBlock *> guards;
  std::vector<llvm::Instruction *> arrivals; // a run is at the target, or at its guards
  std::vector<SliceStore> stores;
  std::vector<llvm::Instruction *> uses;                     // of what a changed line writes
  std::vector<std::pair<unsigned, llvm::CallBase *>> frames; // of a report, with their numbers
};

// `probe` is the step's number.
void insertWatches(llvm::Constant *probe, const WatchedCode &code);

} // namespace leofuzz

#endif
