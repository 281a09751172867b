// The tables of the job `observe`: its marks, its sites and their names.
#ifndef LEOFUZZ_OBSERVED_SITES_H
#define LEOFUZZ_OBSERVED_SITES_H

#include "observation.h"
#include "program_index.h"
#include "variables.h"

namespace leofuzz {

// The others get marks alone. What is always inlined is observed where it has been.
inline bool isObserved(const llvm::Function &function) {
  return canInstrument(function) && !function.hasAvailableExternallyLinkage() &&
         !function.hasFnAttribute(llvm::Attribute::AlwaysInline) && !isCoroutine(function);
}

// What a value is once its casts are taken off.
llvm::Value *uncast(llvm::Value *value);

// The other operand of an operation with a constant, or null.
llvm::Value *alteredBy(llvm::Value *value);

// Takes constant sums and offsets off a value, and adds them to `step`.
llvm::Value *unstepped(llvm::Value *value, const llvm::DataLayout &layout, int64_t &step);

class ObservedSites {
public:
  explicit ObservedSites(const ProgramIndex &program);

  // It has the instruction's place, and is the last in the table until the next is added.
  lf_observed_site &add(const llvm::Instruction &instruction, lf_kind kind);
  uint64_t last() const { return sites.size() - 1; }
  uint32_t name(llvm::StringRef text);
  bool areOneVariable(const llvm::Value *address, const llvm::Value *other) const {
    return variables.at(address) == variables.at(other);
  }
  // Gives the site's operand the variable at an address, or the one that a value was loaded from.
  void setVariable(lf_observed_site &site, unsigned operand, llvm::Value *address);
  void setOperand(lf_observed_site &site, unsigned operand, llvm::Value *value);

  // The function that a constant is, or those of the small table that it points into.
  llvm::ArrayRef<const llvm::Function *> functionsAt(const llvm::Value &constant);

  // Makes the program set its marks, and gives it the tables.
  void finish();

private:
  void addMarks(llvm::BasicBlock &block);
  void define(llvm::StringRef symbol, llvm::StringRef section, llvm::StringRef bytes);

  const ProgramIndex &index;
  const Variables variables;
  std::vector<lf_mark> marks;
  std::vector<llvm::Instruction *> markPoints;
  llvm::DenseMap<const llvm::Instruction *, uint32_t> markOf;
  std::vector<lf_observed_site> sites{1};
  std::string names{'\0'};
  llvm::StringMap<uint32_t> nameOffsets;
  llvm::DenseMap<Variable, uint32_t> variableIds;
  llvm::DenseMap<const llvm::Value *, std::vector<const llvm::Function *>> functions;
  llvm::DenseSet<const llvm::Value *> enclosed; // variables whose address is never taken
};

} // namespace leofuzz

#endif
