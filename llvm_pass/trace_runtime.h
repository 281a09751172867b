// The tracing runtime (qsym_bridge/runtime) as the pass sees it.
//
// Every argument and result of its functions is an i64, be it a label, a value or an address.
#ifndef LEOFUZZ_TRACE_RUNTIME_H
#define LEOFUZZ_TRACE_RUNTIME_H

#include "program_index.h"
#include "trace_format.h"

namespace leofuzz {

// The width of a type whose values have labels; 0 for any other.
inline unsigned tracedBits(const llvm::Type *type) {
  if (type->isPointerTy())
    return type->getPointerAddressSpace() == 0 ? 64 : 0;
  const unsigned bits = type->isIntegerTy() ? type->getIntegerBitWidth() : 0;
  return bits <= LF_MOST_BITS ? bits : 0;
}

// A structure in two registers. Its label holds one for each field, the second in the upper half.
inline bool isPair(const llvm::Type *type) {
  return type->isStructTy() && type->getStructNumElements() == 2 &&
         !type->getStructElementType(0)->isAggregateType() &&
         !type->getStructElementType(1)->isAggregateType();
}

inline bool hasLabel(const llvm::Type *type) { return tracedBits(type) || isPair(type); }

class TraceRuntime {
public:
  explicit TraceRuntime(const ProgramIndex &programIndex) : index(programIndex) {}

  // Gives the instruction's place, for `addSite`. Its block must be as the index knows it.
  lf_site placeOf(const llvm::Instruction &instruction) const;
  unsigned addSite(const lf_site &site);
  // Calls leofuzz_trace_NAME, with the lower 64 bits of each operand.
  llvm::CallInst *call(llvm::IRBuilder<> &builder, llvm::StringRef name,
                       llvm::ArrayRef<llvm::Value *> operands) const;
  llvm::Constant *constantTable(llvm::Constant *contents, llvm::StringRef name = "") const;
  void defineGlobalsTable() const;
  void defineSitesTable() const;

  static llvm::Value *word(llvm::IRBuilder<> &builder, llvm::Value *value);

private:
  void defineTable(llvm::StringRef name, llvm::Constant *contents, size_t count) const;

  const ProgramIndex &index;
  std::vector<lf_site> sites{1};
};

// What an instruction computes, if the runtime models it.
struct TracedOperation {
  lf_op op = LF_OP_NONE;
  llvm::SmallVector<llvm::Value *, 3> operands;
  uint8_t flags = 0;
  lf_op overflow = LF_OP_NONE; // the second field, if the result is a pair
};

TracedOperation tracedOperationOf(llvm::Instruction &instruction);
void traceFunction(TraceRuntime &runtime, llvm::Function &function);

} // namespace leofuzz

#endif
