// The steps that plugin.cpp puts together, one file each.
#ifndef LEOFUZZ_PASSES_H
#define LEOFUZZ_PASSES_H

#include "program_index.h"

namespace leofuzz {

class Partition;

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
