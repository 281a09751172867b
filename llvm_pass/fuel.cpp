// Counts a run's work, so that its cost is repeatable and a runaway loop ends without a timer.
//
// A unit of fuel is about one instruction. Function entries, library calls and loops pay:
//
//   loop:  %left = sub i64 (load @leofuzz_fuel), 12
//          store i64 %left, ptr @leofuzz_fuel
//          if %left < 0: call @leofuzz_out_of_fuel()      ; loops only
#include "passes.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace leofuzz {
namespace {

struct Charge {
  uint64_t fuel = 0;
  bool isLoop = false;
};

// Guesses, right in their order of magnitude only.
uint64_t libraryFuel(const BasicBlock &block) {
  constexpr uint64_t libraryCall = 60, systemCall = 1000;
  static const StringRef slow[] = {"read",   "write",   "lseek",   "lseek64", "open",  "open64",
                                   "fopen",  "fopen64", "fseek",   "fseeko",  "ftell", "fflush",
                                   "fscanf", "printf",  "fprintf", "perror"};
  uint64_t fuel = 0;
  for (const Instruction &instruction : block) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    const Function *callee = call ? directCallee(*call) : nullptr;
    if (callee && callee->isDeclaration() && !callee->isIntrinsic() && !isWatch(*callee) &&
        !callee->hasFnAttribute(ownAttribute))
      fuel += is_contained(slow, callee->getName()) ? systemCall : libraryCall;
  }
  return fuel;
}

uint64_t codeSize(const BasicBlock &block) {
  return count_if(block, [](const Instruction &entry) { return !isa<DbgInfoIntrinsic>(entry); });
}

// The size of the blocks that every turn of a loop must pass.
uint64_t turnFuel(const DominatorTree &tree, const BasicBlock *latch, const BasicBlock *header) {
  uint64_t fuel = codeSize(*header);
  for (const DomTreeNode *node = tree.getNode(latch); node && node->getBlock() != header;
       node = node->getIDom())
    fuel += codeSize(*node->getBlock());
  return fuel;
}

MapVector<BasicBlock *, Charge> chargesOf(Function &function) {
  constexpr uint64_t callOverhead = 20;
  MapVector<BasicBlock *, Charge> charges;
  charges[&function.getEntryBlock()].fuel = callOverhead + codeSize(function.getEntryBlock());
  for (BasicBlock *block : make_pointer_range(function))
    if (const uint64_t fuel = libraryFuel(*block))
      charges[block].fuel += fuel;
  const DominatorTree tree(function);
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>, 8> backEdges;
  FindFunctionBackedges(function, backEdges);
  for (const auto &[latch, header] : backEdges) {
    Charge &charge = charges[const_cast<BasicBlock *>(header)];
    if (!charge.isLoop)
      charge.fuel += turnFuel(tree, latch, header);
    charge.isLoop = true;
  }
  return charges;
}

void insertCharge(BasicBlock &block, const Charge &charge, GlobalVariable *tank) {
  Instruction *point = firstCodePoint(block);
  IRBuilder<> builder(point);
  Value *before = unchecked(builder.CreateLoad(builder.getInt64Ty(), tank));
  Value *left = builder.CreateSub(before, builder.getInt64(charge.fuel));
  unchecked(builder.CreateStore(left, tank));
  if (!charge.isLoop)
    return;
  MDNode *rarely = MDBuilder(block.getContext()).createBranchWeights(1, 1U << 20);
  Value *empty = builder.CreateICmpSLT(left, builder.getInt64(0));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(empty, point, /*Unreachable=*/true, rarely));
  builder.CreateCall(
      block.getModule()->getOrInsertFunction("leofuzz_out_of_fuel", builder.getVoidTy()));
}

} // namespace

void insertFuel(Module &module) {
  auto *tank = cast<GlobalVariable>(
      module.getOrInsertGlobal("leofuzz_fuel", Type::getInt64Ty(module.getContext())));
  tank->setDSOLocal(true);
  for (Function &function : module)
    if (canInstrument(function))
      for (const auto &[block, charge] : chargesOf(function))
        insertCharge(*block, charge, tank);
}

} // namespace leofuzz
