// Checks that a job adds to the lines which a report or a warning names.
//
// They are ordered in the probe plan, one a line, and leofuzz/_static/added_check.py has the kinds:
//
//   check KIND FILE LINE COLUMN
#ifndef LEOFUZZ_ADDED_CHECKS_H
#define LEOFUZZ_ADDED_CHECKS_H

#include "program_index.h"

#include <set>
#include <tuple>

namespace leofuzz {

// On the operations that get a check. Pursuit watches their operands.
inline constexpr char checkedMetadata[] = "leofuzz.checked";

class AddedChecks {
public:
  AddedChecks(const ProgramIndex &programIndex, llvm::StringRef planPath);
  bool covers(llvm::StringRef kind, const llvm::Instruction &instruction) const;
  bool has(llvm::StringRef kind) const;

private:
  const ProgramIndex &index;
  std::set<std::tuple<std::string, unsigned, unsigned, unsigned>> checks; // column 0 is any
};

void markArithmetic(llvm::Module &module, const AddedChecks &checks);
// A failed check calls UBSan's handler if it `reports`, and else only takes an edge of its own.
void checkArithmetic(llvm::Module &module, bool reports);

void keepUnsetPaths(llvm::Module &module, const AddedChecks &checks);
void allowMemorySanitizer(llvm::Module &module, const AddedChecks &checks);

} // namespace leofuzz

#endif
