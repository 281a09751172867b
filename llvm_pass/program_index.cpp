#include "program_index.h"

#include <llvm/Support/Path.h>

using namespace llvm;

namespace leofuzz {

static std::string fullPath(const DIFile &file) {
  SmallString<256> path;
  if (!sys::path::is_absolute(file.getFilename()))
    path = file.getDirectory();
  sys::path::append(path, file.getFilename());
  sys::path::remove_dots(path, /*remove_dot_dot=*/true);
  return std::string(path);
}

ProgramIndex::ProgramIndex(Module &program) : module(program) {
  for (Function &function : module) {
    functionIds[&function] = functions.size();
    functions.push_back(&function);
    for (BasicBlock &block : function) {
      blockIds[&block] = blocks.size();
      blocks.push_back(&block);
      for (const Instruction &instruction : block)
        for (const DILocation *at = instruction.getDebugLoc().get(); at; at = at->getInlinedAt())
          addScope(*at);
    }
  }
}

void ProgramIndex::addScope(const DILocation &location) {
  const DIFile *file = location.getFile();
  if (file && !fileIds.count(file)) {
    auto [entry, isNew] = pathIds.try_emplace(fullPath(*file), files.size());
    if (isNew)
      files.emplace_back(entry->getKey());
    fileIds[file] = entry->getValue();
  }
  const DISubprogram *subprogram = location.getScope()->getSubprogram();
  if (subprogramIds.try_emplace(subprogram, subprograms.size()).second)
    subprograms.push_back(subprogram);
}

SmallVector<SourceLine, 2> ProgramIndex::linesOf(const Instruction &instruction) const {
  SmallVector<SourceLine, 2> lines;
  if (isa<DbgInfoIntrinsic>(instruction) || instruction.isLifetimeStartOrEnd())
    return lines;
  for (const DILocation *at = instruction.getDebugLoc().get(); at; at = at->getInlinedAt())
    if (at->getLine() != 0 && at->getFile())
      lines.push_back({fileIds.lookup(at->getFile()), at->getLine(),
                       subprogramIds.lookup(at->getScope()->getSubprogram())});
  return lines;
}

} // namespace leofuzz
