// The words of the program's input language, as far as its string constants tell them.
#ifndef LEOFUZZ_WORDS_H
#define LEOFUZZ_WORDS_H

#include "ir.h"

#include <llvm/ADT/SetVector.h>

#include <map>
#include <string>

namespace leofuzz {

// The words of one table or function, which often stand in the same place in an input. Each has the
// blocks that it may lead to.
using WordGroup = std::map<std::string, llvm::SmallSetVector<const llvm::BasicBlock *, 2>>;

std::vector<WordGroup> wordGroups(const llvm::Module &module);

// Long strings that look like code, such as an interpreter's prelude.
std::vector<std::string> embeddedSamples(const llvm::Module &module);

} // namespace leofuzz

#endif
