// Which functions may run after a block, besides those that it calls by name.
#ifndef LEOFUZZ_CALL_GRAPH_H
#define LEOFUZZ_CALL_GRAPH_H

#include "ir.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSet.h>

namespace leofuzz {

using FunctionSet = llvm::SetVector<const llvm::Function *>;

// Possible callees of a call through a pointer, or functions that outside code was handed.
struct CalleeGroup {
  std::vector<const llvm::BasicBlock *> callers;
  FunctionSet callees; // all with bitcode
};

struct IndirectCalls {
  FunctionSet roots; // they need no block to have run before them
  std::vector<CalleeGroup> groups;
  FunctionSet lateCallbacks = {}; // may run after the call that was given them has returned
  size_t flowSteps = 0;
};

struct DynamicSymbols {
  llvm::StringSet<> wanted;   // by the program's libraries: its own symbols, and the C library's
  llvm::StringSet<> exported; // for code that is loaded later; "*" stands for all that can be
};

IndirectCalls findIndirectCalls(const llvm::Module &module, const DynamicSymbols &symbols);

// Whether the optimiser has run. The debug information says only that -O was given.
bool wasOptimised(const llvm::Module &module);

} // namespace leofuzz

#endif
