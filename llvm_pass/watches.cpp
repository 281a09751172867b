// Shows the runtime the values that matter after a step, while that step is pursued: those on a
// target's line, or those that decide whether a run gets to the next step.
//
// A mark is a plain call until the edges have been counted, so that its branch is no edge:
//
//   call void @leofuzz_watch_number(i32 PROBE, i32 SLOT, i64 %index)
//
// It then becomes:   if (load @leofuzz_pursued) == PROBE: call ...
#include "passes.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace leofuzz {

void Watches::mark(Instruction &before, StringRef kind, ArrayRef<Value *> values) {
  IRBuilder<> builder(&before);
  SmallVector<Value *, 4> arguments = {probe, builder.getInt32(slotCount++)};
  SmallVector<Type *, 4> types(2, builder.getInt32Ty());
  for (Value *value : values) {
    types.push_back(builder.getInt64Ty());
    arguments.push_back(value->getType()->isPointerTy()
                            ? builder.CreatePtrToInt(value, types.back())
                            : builder.CreateSExt(value, types.back()));
  }
  FunctionCallee callee = before.getModule()->getOrInsertFunction(
      (watchPrefix + kind).str(), FunctionType::get(builder.getVoidTy(), types, false));
  auto *function = cast<Function>(callee.getCallee());
  function->setOnlyAccessesInaccessibleMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  builder.CreateCall(callee, arguments);
}

static bool isInteger(const Value *value) {
  const Type *type = value->getType();
  return type->isIntegerTy() && type->getIntegerBitWidth() >= 8 && type->getIntegerBitWidth() <= 64;
}

static bool isAddress(const Value *value) {
  return value->getType()->isPointerTy() && value->getType()->getPointerAddressSpace() == 0 &&
         !value->isSwiftError();
}

void Watches::markNumber(Instruction &before, Value *value) {
  if (isInteger(value) && !isa<Constant>(value) && numbers.insert(value).second)
    mark(before, "number", {value});
}

// A fixed place in a variable or a structure is as near to the end in every run.
void Watches::markAccess(Instruction &access, Value *address) {
  const Value *base = address->stripInBoundsConstantOffsets();
  if (isAddress(address) && !isa<AllocaInst>(base) && !isa<Constant>(base))
    mark(access, "address", {address, ConstantInt::get(Type::getInt64Ty(access.getContext()), 0)});
}

// Its last integer may be a length or an offset in each object that it is handed.
void Watches::markCall(CallBase &call) {
  if (call.isInlineAsm() || (isa<IntrinsicInst>(call) && !isa<MemIntrinsic>(call)))
    return;
  Value *extent = ConstantInt::get(Type::getInt64Ty(call.getContext()), 0);
  for (Value *argument : call.args()) {
    markNumber(call, argument);
    extent = isInteger(argument) ? argument : extent;
  }
  for (Value *argument : call.args())
    if (isAddress(argument) && !(isa<Constant>(argument) && isa<Constant>(extent)))
      mark(call, "address", {argument, extent});
}

void Watches::add(Instruction &instruction) {
  if (Value *address = getLoadStorePointerOperand(&instruction))
    markAccess(instruction, address);
  if (isa<LoadInst>(instruction)) {
    markNumber(*instruction.getNextNode(), &instruction);
  } else if (auto *call = dyn_cast<CallBase>(&instruction)) {
    markCall(*call);
  } else if (instruction.isIntDivRem() && isInteger(&instruction)) {
    mark(instruction, "gap",
         {instruction.getOperand(1), Constant::getNullValue(instruction.getType())});
  }
}

// A call's result may decide the branch, and then its arguments do.
void Watches::addGuard(BasicBlock &block) {
  for (Instruction *instruction : to_vector<32>(make_pointer_range(block))) {
    auto *call = dyn_cast<CallBase>(instruction);
    if (auto *choice = dyn_cast<SwitchInst>(instruction)) {
      markNumber(*choice, choice->getCondition());
    } else if (isa<ICmpInst>(instruction) && isInteger(instruction->getOperand(0))) {
      mark(*instruction, "gap", {instruction->getOperand(0), instruction->getOperand(1)});
    } else if (call && !call->use_empty() && !call->isInlineAsm() && !isa<IntrinsicInst>(call)) {
      for (Value *argument : call->args())
        markNumber(*call, argument);
    }
  }
}

void guardWatches(Module &module) {
  auto *type = Type::getInt32Ty(module.getContext());
  auto *pursued = cast<GlobalVariable>(module.getOrInsertGlobal("leofuzz_pursued", type));
  pursued->setDSOLocal(true);
  MDNode *rarely = MDBuilder(module.getContext()).createBranchWeights(1, 1000);
  for (Function &function : module) {
    if (!isWatch(function))
      continue;
    for (User *user : to_vector<8>(function.users())) {
      auto *call = cast<CallInst>(user);
      IRBuilder<> builder(call);
      Value *current = unchecked(builder.CreateLoad(type, pursued));
      Value *isOwn = builder.CreateICmpEQ(current, call->getArgOperand(0));
      Instruction *end = SplitBlockAndInsertIfThen(isOwn, call, /*Unreachable=*/false, rarely);
      call->removeFromParent();
      builder.SetInsertPoint(end);
      builder.Insert(call);
    }
  }
}

} // namespace leofuzz
