// Where a line's condition is evaluated: wherever control comes to the line from outside its
// statement, and at the head of a loop on the line. So the line has not yet changed any value, and
// `if (a && (n = next()))` is one site, though it has three blocks.
#include "conditions.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/CFG.h>

using namespace llvm;

namespace leofuzz {
namespace {

// Finds the sites in one function.
class SiteFinder {
public:
  SiteFinder(const ProgramIndex &programIndex, ArrayRef<LineCopy> lineCopies)
      : index(programIndex), copies(lineCopies) {
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>, 8> backEdges;
    FindFunctionBackedges(*copies.front().block->getParent(), backEdges);
    for (const auto &edge : backEdges)
      loopHeads.insert(edge.second);
  }

  // A jump stands for its line only if that has nothing else, as with `break;`.
  void addTo(std::vector<ConditionSite> &sites) const {
    const size_t before = sites.size();
    for (const bool takesJumps : {false, true}) {
      for (const LineCopy &copy : copies)
        for (Instruction *point : starts(copy, takesJumps))
          if (takesJumps || isEntered(*point, copy))
            sites.push_back({afterPrologue(*point), locationOn(*point, copy.line), copy});
      if (sites.size() > before)
        return;
    }
  }

private:
  static bool isJump(const Instruction &instruction) {
    return isa<BranchInst>(instruction) && instruction.getNumSuccessors() == 1;
  }

  static Instruction *afterPrologue(Instruction &point) {
    Instruction *first = firstCodePoint(*point.getParent());
    return point.comesBefore(first) ? first : &point;
  }

  // Inlined code is also on the line of its call.
  static const DILocation *locationOn(const Instruction &instruction, unsigned line) {
    const DILocation *at = instruction.getDebugLoc().get();
    while (at->getLine() != line)
      at = at->getInlinedAt();
    return at;
  }

  bool isOn(const Instruction &instruction, unsigned file, unsigned first, unsigned last) const {
    return any_of(index.linesOf(instruction), [&](const SourceLine &at) {
      return at.file == file && at.line >= first && at.line <= last;
    });
  }

  // The line's first code in the block: once for each call of its function that was inlined there.
  SmallVector<Instruction *, 1> starts(const LineCopy &copy, bool takesJumps) const {
    SmallVector<Instruction *, 1> found;
    SmallPtrSet<const DILocation *, 2> calls;
    for (Instruction &each : *copy.block)
      if (isOn(each, copy.file, copy.line, copy.line) && (takesJumps || !isJump(each)) &&
          calls.insert(locationOn(each, copy.line)->getInlinedAt()).second)
        found.push_back(&each);
    return found;
  }

  // Whether some path comes from another statement, or round a loop, with no code of the line.
  bool isEntered(const Instruction &point, const LineCopy &copy) const {
    const DILocation *call = locationOn(point, copy.line)->getInlinedAt();
    auto isOwn = [&](const Instruction &each) {
      return any_of(copies, [&](const LineCopy &other) {
        return other.block == each.getParent() && isOn(each, other.file, other.line, other.line) &&
               locationOn(each, other.line)->getInlinedAt() == call;
      });
    };
    auto decides = [&](const Instruction &each) {
      // A landing pad has the line of its scope's end, whichever line it cleans up for.
      return !isJump(each) && !index.linesOf(each).empty() &&
             (isOwn(each) ||
              (!isOn(each, copy.file, copy.first, copy.last) && !each.getParent()->isEHPad()));
    };
    SmallVector<std::pair<const BasicBlock *, const Instruction *>> pending{
        {point.getParent(), point.getPrevNode()}};
    SmallPtrSet<const BasicBlock *, 16> seen;
    while (!pending.empty()) {
      auto [block, at] = pending.pop_back_val();
      while (at && !decides(*at))
        at = at->getPrevNode();
      if (at ? !isOwn(*at) : block->isEntryBlock() || loopHeads.contains(block))
        return true;
      if (!at)
        for (const BasicBlock *before : predecessors(block))
          if (seen.insert(before).second)
            pending.emplace_back(before, before->getTerminator());
    }
    return false;
  }

  const ProgramIndex &index;
  ArrayRef<LineCopy> copies;
  SmallPtrSet<const BasicBlock *, 8> loopHeads;
};

} // namespace

std::vector<ConditionSite> conditionSites(const ProgramIndex &index, ArrayRef<LineCopy> copies) {
  MapVector<const Function *, std::vector<LineCopy>> byFunction;
  for (const LineCopy &copy : copies)
    if (canInstrument(*copy.block->getParent()))
      byFunction[copy.block->getParent()].push_back(copy);
  std::vector<ConditionSite> sites;
  for (const auto &entry : byFunction)
    SiteFinder(index, entry.second).addTo(sites);
  return sites;
}

} // namespace leofuzz
