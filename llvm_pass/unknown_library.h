// Which of the program's functions a library without bitcode can get hold of.
//
// All that it is given, and all that it gives, is one region. The library finds functions there in
// the fields of the types that were passed, or in every field if one of those types is not known.
#ifndef LEOFUZZ_UNKNOWN_LIBRARY_H
#define LEOFUZZ_UNKNOWN_LIBRARY_H

#include "source_types.h"
#include "value_flow.h"

namespace leofuzz::flow {

class UnknownLibrary {
public:
  UnknownLibrary(const llvm::DataLayout &dataLayout, FlowGraph &flowGraph, ValueFlow &valueFlow);

  void give(const llvm::Value *value);
  void bindCall(const llvm::CallBase &call);
  void bindResult(const llvm::CallBase &call);

  Node callbacks() const { return escaped; }
  // Holds the token that stands for the library's own functions.
  Node ownValues() const { return foreign; }

private:
  void share(const llvm::DIType *pointee);
  void shareParameters(const llvm::Function &callback);
  void shareResult(const llvm::Value &result);

  const llvm::DataLayout &layout;
  FlowGraph &graph;
  ValueFlow &values;
  const Node escaped, foreign;
  FunctionFields fields;
};

} // namespace leofuzz::flow

#endif
