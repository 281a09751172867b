// Splits the fuzzing executable's code into units, which are compiled apart and stored by content.
//
// Which unit a function is in does not depend on the targets, and a unit names no probe by its
// number. So new targets change only the units in which probes have moved.
#ifndef LEOFUZZ_UNITS_H
#define LEOFUZZ_UNITS_H

#include "ir.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

namespace leofuzz {

// The unit that has the variables and the constructors.
inline constexpr char dataUnit[] = "data";

struct Unit {
  std::string name;
  std::vector<llvm::GlobalValue *> members;
};

// Made before probes go in, since they would change the functions' sizes.
class Partition {
public:
  explicit Partition(const llvm::Module &module);

  // No if the program is small, or has what works only within one object file.
  bool isWorthwhile() const { return worthwhile; }

  // Whether each unit that calls it gets a copy, to inline.
  bool isSmall(const llvm::Function &function) const { return small.contains(&function); }
  bool isCopied(const llvm::Function &function) const;

  // The data unit comes first. A function that is only ever copied is in none.
  std::vector<Unit> units(llvm::Module &module) const;

private:
  uint64_t inlinedSize(const llvm::Function &function);
  bool needsHome(const llvm::Function &function) const;

  llvm::DenseMap<const llvm::Function *, uint64_t> sizes; // with their small callees inlined
  llvm::DenseSet<const llvm::Function *> small;
  uint64_t unitSize = 0;
  bool worthwhile = false;
};

// Writes FOLDER/NAME.bc for each unit, and the list FOLDER/units.txt:
//
//   unit NAME
//   probe SYMBOL NUMBER    the linker must put this symbol at that slot of the probe map
void writeUnits(llvm::Module &module, const Partition &partition, llvm::StringRef folder);

// For the sanitizer, which need not check an access that is plainly within a variable.
void restoreVariableSizes(llvm::Module &unit);

} // namespace leofuzz

#endif
