#include "added_checks.h"

#include <fstream>
#include <sstream>

using namespace llvm;

namespace leofuzz {

AddedChecks::AddedChecks(const ProgramIndex &programIndex, StringRef planPath)
    : index(programIndex) {
  std::ifstream plan(planPath.str());
  for (std::string text; std::getline(plan, text);) {
    std::istringstream fields(text);
    std::string order, kind;
    unsigned file = 0, line = 0, column = 0;
    if (fields >> order && order == "check" && fields >> kind >> file >> line >> column)
      checks.emplace(kind, file, line, column);
  }
}

bool AddedChecks::covers(StringRef kind, const Instruction &instruction) const {
  if (checks.empty())
    return false;
  const auto lines = index.linesOf(instruction);
  auto hasColumn = [&](unsigned column) {
    return checks.count({kind.str(), lines[0].file, lines[0].line, column}) != 0;
  };
  return !lines.empty() && (hasColumn(0) || hasColumn(instruction.getDebugLoc().getCol()));
}

bool AddedChecks::has(StringRef kind) const {
  return any_of(checks, [&](const auto &check) { return std::get<0>(check) == kind; });
}

} // namespace leofuzz
