// Which field of which object an address names, read from the code that computes the address.
//
// A field is known by its offset in the innermost struct, and by where that struct has pointers up
// to there. So structs that start alike share fields, as C allows, and it does not matter that
// llvm-link renames and merges types. An array's elements are all one field.
#ifndef LEOFUZZ_FIELDS_H
#define LEOFUZZ_FIELDS_H

#include "flow_graph.h"
#include "ir.h"

#include <llvm/IR/Operator.h>

namespace leofuzz::flow {

// With no layout: the ABI passes a struct of two words as a pair of other types.
constexpr Field secondWord{8, 0};
// Of a va_list: all that va_arg can fetch.
constexpr Field variadicField{0, 1};

// A layout's digest is the sum of these, for the offsets of its pointers.
uint64_t pointerDigest(uint64_t offset);

struct Place {
  const llvm::Value *object = nullptr; // the pointer that the address starts from
  llvm::Type *type = nullptr;          // of what is there, if that is known
  Field field = firstField;
  bool isElement = false;  // of an array
  bool isAnyField = false; // after arithmetic on bytes
  // Fields that were passed on the way, and then used as some other type.
  llvm::SmallVector<Field, 1> reinterpreted;
};

bool holdsPointer(llvm::Type *type);
bool holdsWideInteger(llvm::Type *type); // one that could be an address

// Through casts and aliases, but not through the address of a first member.
const llvm::Value *withoutCasts(const llvm::Value *value);

// Whether an address is computed as `(char *)base + offset`.
bool addsBytes(const llvm::Value *address);

// Which member an operand of a getelementptr chooses; 0 in an array.
unsigned memberIndex(const llvm::Type *aggregate, const llvm::Value *operand);

class Fields {
public:
  explicit Fields(const llvm::DataLayout &dataLayout) : layout(dataLayout) {}

  Place placeOf(const llvm::Value *address);
  // Moves to a member or element of the aggregate at `place`.
  void enter(Place &place, unsigned index);
  // Clang gives an initialiser a nameless type where a union's layout is not the declared one.
  bool hasDoubtfulLayout(llvm::Type *aggregate, unsigned index) const;

private:
  bool isArray(llvm::Type *type) const;
  uint64_t digest(llvm::Type *type, uint64_t offset) const;
  Field fieldOf(llvm::StructType *type, unsigned index);
  bool seek(Place &place, uint64_t offset);
  void view(Place &place, llvm::Type *type);
  Place placeOfElement(const llvm::GEPOperator &address);

  const llvm::DataLayout &layout;
  llvm::DenseMap<llvm::StructType *, std::vector<Field>> fieldsByType;
};

} // namespace leofuzz::flow

#endif
