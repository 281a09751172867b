// The types that the source gave its pointers, from the debug information. The IR has none.
#ifndef LEOFUZZ_SOURCE_TYPES_H
#define LEOFUZZ_SOURCE_TYPES_H

#include "fields.h"

#include <llvm/IR/DebugInfoMetadata.h>

namespace leofuzz::flow {

// Each of these gives a type without typedefs and qualifiers, and null for void or if in doubt.
const llvm::DIType *pointeeOf(const llvm::DIType *pointer);
const llvm::DIType *typeAt(const llvm::Value *address, const llvm::DataLayout &layout);

// Whether a local variable is declared as a pointer to a struct or to a pointer.
bool pointsToData(const llvm::Value *variable);

bool isRecord(const llvm::DIType *type); // a struct, class or union

// False if a virtual call on an object of the declared type cannot run a method, whose class is
// neither above nor below that type.
bool mayBeMethodOf(const llvm::DIType *declared, const llvm::Function &method);

// The fields in which code that is given an object of some type can find a function.
class FunctionFields {
public:
  // Those that no earlier type had, through any number of pointers.
  std::vector<Field> add(const llvm::DIType *type);
  // False once a type's layout was missing.
  bool isComplete() const { return hasAllLayouts; }

private:
  void visit(const llvm::DIType *type, Field field);
  void visitMembers(const llvm::DICompositeType &record);

  llvm::DenseSet<const llvm::DIType *> seen;
  std::vector<const llvm::DICompositeType *> pending;
  std::vector<Field> found;
  bool hasAllLayouts = true;
};

} // namespace leofuzz::flow

#endif
