// The records of the plugins that have been joined to a program. afl_core/loader reads them too.
#ifndef LEOFUZZ_LOADABLE_H
#define LEOFUZZ_LOADABLE_H

#include "ir.h"

namespace leofuzz {

struct PluginRecord {
  const llvm::Function *open; // runs its constructors
  std::vector<std::pair<llvm::StringRef, const llvm::Constant *>> exports;
};

std::vector<PluginRecord> pluginRecords(const llvm::Module &module);

// Readies a plugin's module for joining. loadable.cpp describes the orders.
void makeLoadable(llvm::Module &module, llvm::StringRef ordersPath);

} // namespace leofuzz

#endif
