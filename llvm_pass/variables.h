// Which variable an access names, and all the accesses of each.
//
// A member is one variable for all objects of its type, and an array's elements are one variable.
// This is a guess that is cheap and mostly right: it steers the search, and proves nothing.
#ifndef LEOFUZZ_VARIABLES_H
#define LEOFUZZ_VARIABLES_H

#include "ir.h"

#include <llvm/ADT/DenseMap.h>

#include <tuple>

namespace leofuzz {

// A local, a global or a struct type; the member's index; and how many pointers are followed from
// there. With no first part, it is unknown.
using Variable = std::tuple<const void *, unsigned, unsigned>;

struct Accesses {
  llvm::SmallVector<llvm::StoreInst *, 2> stores;
  llvm::SmallVector<llvm::LoadInst *, 2> loads;
  llvm::SmallVector<Variable, 0> aliases; // what it is called in functions that get its address
};

class Variables {
public:
  explicit Variables(llvm::Module &module); // leaves out the dormant functions

  Variable at(const llvm::Value *address) const;
  const Accesses &accessesOf(const Variable &variable) const;

private:
  Variable within(const llvm::GlobalVariable &global, uint64_t offset) const;
  void addAliases(const llvm::CallBase &call);

  const llvm::DataLayout &layout;
  llvm::DenseMap<Variable, Accesses> accesses;
};

} // namespace leofuzz

#endif
