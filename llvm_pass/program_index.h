// Numbers a program's functions, blocks, files and source functions.
//
// The numbers depend on the input bitcode alone, so the exported graphs, the probe plan and every
// variant of the executable agree on them. Stored plans hold them too, so the rule must not change.
#ifndef LEOFUZZ_PROGRAM_INDEX_H
#define LEOFUZZ_PROGRAM_INDEX_H

#include "ir.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <string>

namespace leofuzz {

struct SourceLine {
  unsigned file;
  unsigned line;
  unsigned subprogram;

  bool operator==(const SourceLine &other) const {
    return file == other.file && line == other.line && subprogram == other.subprogram;
  }
};

class ProgramIndex {
public:
  explicit ProgramIndex(llvm::Module &program);

  unsigned idOf(const llvm::Function *function) const { return functionIds.lookup(function); }
  unsigned idOf(const llvm::BasicBlock *block) const { return blockIds.lookup(block); }

  // The instruction's own line, then the lines of the calls it was inlined into. Empty for one
  // that makes no code.
  llvm::SmallVector<SourceLine, 2> linesOf(const llvm::Instruction &instruction) const;

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): read through const references
  llvm::Module &module;
  std::vector<llvm::Function *> functions;
  std::vector<llvm::BasicBlock *> blocks;
  std::vector<std::string> files;
  std::vector<const llvm::DISubprogram *> subprograms;
  // NOLINTEND(misc-non-private-member-variables-in-classes)

private:
  void addScope(const llvm::DILocation &location);

  llvm::DenseMap<const llvm::Function *, unsigned> functionIds;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> blockIds;
  llvm::DenseMap<const llvm::DIFile *, unsigned> fileIds;
  llvm::DenseMap<const llvm::DISubprogram *, unsigned> subprogramIds;
  llvm::StringMap<unsigned> pathIds;
};

} // namespace leofuzz

#endif
