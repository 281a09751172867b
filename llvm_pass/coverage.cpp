// Edge coverage: a saturating 8-bit counter of its own for every edge, with no hashing.
//
// Once critical edges are split, each edge is the only way out of its source or the only way into
// its destination, and the counter goes into that block.
#include "passes.h"

#include <llvm/IR/CFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace leofuzz {

static bool standsForEdge(const BasicBlock &block) {
  if (block.isEntryBlock())
    return true;
  // Edges into these cannot be split, so they share the block's counter.
  if (block.isEHPad() || block.hasAddressTaken())
    return true;
  if (const BasicBlock *source = block.getUniquePredecessor())
    return !source->getUniqueSuccessor();
  return block.getUniqueSuccessor() != nullptr;
}

// A common symbol tells its size, and gives way to its place in the program's map.
static GlobalVariable *declareUnitsCounters(Module &unit, size_t count) {
  GlobalVariable *counters = declareBytes(unit, "leofuzz_edges." + unit.getSourceFileName(), count);
  if (count > 0) {
    counters->setInitializer(Constant::getNullValue(counters->getValueType()));
    counters->setLinkage(GlobalValue::CommonLinkage);
  }
  return counters;
}

void insertEdgeCoverage(Module &module, Layout layout) {
  std::vector<BasicBlock *> counted;
  for (Function &function : module) {
    if (!canInstrument(function))
      continue;
    SplitAllCriticalEdges(function, CriticalEdgeSplittingOptions().setMergeIdenticalEdges());
    for (BasicBlock &block : function)
      if (standsForEdge(block))
        counted.push_back(&block);
  }
  GlobalVariable *map = layout == Layout::Whole ? defineMap(module, "leofuzz_edges", counted.size())
                                                : declareUnitsCounters(module, counted.size());
  for (size_t edge = 0; edge < counted.size(); ++edge) {
    IRBuilder<> builder(firstCodePoint(*counted[edge]));
    Value *slot = mapSlot(builder, map, edge);
    Value *count = unchecked(builder.CreateLoad(builder.getInt8Ty(), slot));
    Value *next = builder.CreateBinaryIntrinsic(Intrinsic::uadd_sat, count, builder.getInt8(1));
    unchecked(builder.CreateStore(next, slot));
  }
}

} // namespace leofuzz
