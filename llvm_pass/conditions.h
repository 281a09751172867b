// The two jobs that put targets' conditions into a program, for leofuzz/_static/conditions.
//
// Each reads a request from a file, as JSON, and writes its answer over it. `scopes` tells where a
// condition is to be evaluated and what it can name there. `conditions` inserts its code.
#ifndef LEOFUZZ_CONDITIONS_H
#define LEOFUZZ_CONDITIONS_H

#include "program_index.h"

namespace leofuzz {

void exportScopes(const ProgramIndex &index, llvm::StringRef path);
void insertConditions(const ProgramIndex &index, llvm::StringRef path);

// condition_sites.cpp
struct LineCopy {
  llvm::BasicBlock *block;
  unsigned file, line;
  unsigned first, last; // the lines of its statement
};

// A condition is evaluated before `point`, in the scope of `location`.
struct ConditionSite {
  llvm::Instruction *point;
  const llvm::DILocation *location;
  LineCopy copy;
};

std::vector<ConditionSite> conditionSites(const ProgramIndex &index,
                                          llvm::ArrayRef<LineCopy> copies);

// type_table.cpp
std::string qualifiedName(const llvm::DIScope *scope, llvm::StringRef name);

// Numbers types, and describes them without typedefs and qualifiers.
class TypeTable {
public:
  explicit TypeTable(const llvm::DebugInfoFinder &finder);
  int64_t idOf(const llvm::DIType *type); // null is void
  llvm::json::Array describeAll();        // with the types that they lead to

private:
  const llvm::DIType *definitionOf(const llvm::DIType *type) const;
  llvm::json::Object describe(const llvm::DIType *type, llvm::StringRef name);
  llvm::json::Object describeComposite(const llvm::DICompositeType &type);

  llvm::StringMap<const llvm::DIType *> definitions; // null where two differ
  llvm::DenseMap<const llvm::DIType *, int64_t> ids;
  std::vector<std::pair<const llvm::DIType *, llvm::StringRef>> types; // with a name for each
};

// conditions.cpp
llvm::json::Value readRequest(llvm::StringRef path);
void writeAnswer(llvm::StringRef path, const llvm::json::Value &answer);

inline const llvm::json::Array &listIn(const llvm::json::Value &value) {
  return *value.getAsArray();
}
inline int64_t numberIn(const llvm::json::Value &value) {
  const auto number = value.getAsInteger();
  return number ? *number : 0;
}
inline llvm::StringRef textIn(const llvm::json::Value &value) {
  const auto text = value.getAsString();
  return text ? *text : "";
}

} // namespace leofuzz

#endif
