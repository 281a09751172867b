// The steps that plugin.cpp puts together, one file each.
#ifndef LEOFUZZ_PASSES_H
#define LEOFUZZ_PASSES_H

#include "program_index.h"

#include <llvm/ADT/SmallPtrSet.h>

namespace leofuzz {

class Partition;

// Marks the values that are watched for one step.
class Watches {
public:
  explicit Watches(llvm::Constant *stepProbe) : probe(stepProbe) {}
  void add(llvm::Instruction &instruction); // of a target's line
  void addGuard(llvm::BasicBlock &block);

private:
  void mark(llvm::Instruction &before, llvm::StringRef kind, llvm::ArrayRef<llvm::Value *> values);
  void markNumber(llvm::Instruction &before, llvm::Value *value);
  void markAccess(llvm::Instruction &access, llvm::Value *address);
  void markCall(llvm::CallBase &call);

  llvm::Constant *probe; // its number
  unsigned slotCount = 0;
  llvm::SmallPtrSet<llvm::Value *, 8> numbers;
};

// Before all else.
void setAsideOwnAllocator(llvm::Module &module);

// On the program as the user gave it, where block ids are stable.
void exportGraphs(const ProgramIndex &index, llvm::StringRef path);
void writeOutline(const ProgramIndex &index, llvm::StringRef path);
// Returns the code of the targets' lines.
std::vector<llvm::Instruction *> insertProbes(const ProgramIndex &index, llvm::StringRef planPath,
                                              Layout layout);
void insertCompareLog(const ProgramIndex &index);
void insertTracing(const ProgramIndex &index);
void touchIndirectCallees(llvm::Module &module);
void dropToleratedChecks(llvm::Module &module, llvm::StringRef tolerated);
void dropSilentChecks(llvm::Module &module);
void reportFatalNegations(llvm::Module &module);
void trapFailedChecks(llvm::Module &module);
void stubAbsentSanitizers(llvm::Module &module, bool hasAddressSanitizer);
void allowSanitizer(llvm::Module &module);
void allowOptimiser(llvm::Module &module);
void keepNearFaults(llvm::ArrayRef<llvm::Instruction *> targets, const Partition &partition);
void keepFramePointers(llvm::Module &module);

// After optimisation.
void insertEdgeCoverage(llvm::Module &module, Layout layout);
void insertFuel(llvm::Module &module);
void guardWatches(llvm::Module &module);
void deferConstructors(llvm::Module &module);

} // namespace leofuzz

#endif
