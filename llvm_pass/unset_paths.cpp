// Keeps the optimiser from erasing the paths on which a local variable is not set.
//
// It would turn `int x; if (c) x = 1; use(x);` into `use(1)`. No input would then join the queue
// for leaving x unset, and MemorySanitizer would get none. So such a store gets an empty asm beside
// it, which keeps its branch, and each local starts as a zero that the optimiser cannot see.
#include "added_checks.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace leofuzz {

static void keepFirstStores(Function &function) {
  SmallPtrSet<const Value *, 16> alwaysSet;
  SmallPtrSet<const BasicBlock *, 16> kept;
  auto *type = FunctionType::get(Type::getVoidTy(function.getContext()), false);
  for (Instruction &each : instructions(function)) {
    auto *store = dyn_cast<StoreInst>(&each);
    const Value *local = store ? store->getPointerOperand()->stripInBoundsConstantOffsets() : &each;
    if (!store || !isa<AllocaInst>(local))
      continue;
    if (each.getParent()->isEntryBlock())
      alwaysSet.insert(store->getPointerOperand());
    else if (!alwaysSet.count(store->getPointerOperand()) && kept.insert(each.getParent()).second)
      IRBuilder<>(store).CreateCall(InlineAsm::get(type, "", "", true));
  }
}

static void storeHiddenZero(AllocaInst &local, Instruction &before) {
  Type *type = local.getAllocatedType();
  if (!fitsRegister(type) || local.isArrayAllocation() || local.isSwiftError())
    return;
  IRBuilder<> builder(&before);
  auto *copy = InlineAsm::get(FunctionType::get(type, {type}, false), "", "=r,0", false);
  CallInst *zero = builder.CreateCall(copy, {Constant::getNullValue(type)});
  zero->setDoesNotAccessMemory();
  zero->setDoesNotThrow();
  zero->addFnAttr(Attribute::WillReturn);
  unchecked(builder.CreateStore(zero, &local));
}

static void hideUnsetLocals(Function &function) {
  const auto code = to_vector<64>(make_pointer_range(instructions(function)));
  SmallPtrSet<AllocaInst *, 16> scoped;
  for (Instruction *each : code) {
    auto *marker = dyn_cast<IntrinsicInst>(each);
    if (!marker || marker->getIntrinsicID() != Intrinsic::lifetime_start)
      continue;
    Value *object = marker->getArgOperand(marker->arg_size() - 1)->stripPointerCasts();
    if (auto *local = dyn_cast<AllocaInst>(object)) {
      scoped.insert(local);
      storeHiddenZero(*local, *marker->getNextNode());
    }
  }
  Instruction *start = firstCodePoint(function.getEntryBlock());
  for (Instruction *each : code)
    if (auto *local = dyn_cast<AllocaInst>(each); local && !scoped.count(local))
      if (local->getParent() == start->getParent() && local->comesBefore(start))
        storeHiddenZero(*local, *start);
}

// A value that is used on a named line may come from any function.
void keepUnsetPaths(Module &module, const AddedChecks &checks) {
  const bool isEverywhere = checks.has("use");
  if (!isEverywhere && !checks.has("locals"))
    return;
  auto isNamed = [&](const Instruction &each) { return checks.covers("locals", each); };
  for (Function &function : module)
    if (canInstrument(function) && !function.hasOptNone() &&
        (isEverywhere || any_of(instructions(function), isNamed))) {
      keepFirstStores(function);
      hideUnsetLocals(function);
    }
}

} // namespace leofuzz
