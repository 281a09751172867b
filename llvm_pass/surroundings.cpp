// Keeps the optimiser from deleting the faults of the functions near a target.
//
// The optimiser drops an access to an object that nothing else uses, and a result that nothing
// reads. So pointers are hidden from it, and results get a reader:
//
//   %q = getelementptr i8, ptr %p, i64 %i   becomes   %h = call ptr asm "", "=r,0"(ptr %p)
//   %v = load i8, ptr %q                              %q = getelementptr i8, ptr %h, i64 %i
//                                                     %v = load i8, ptr %q
//                                                     call void asm sideeffect "", "r"(i8 %v)
//
// Unlike the assembly on a target's own lines, this touches no memory. Repeated accesses are still
// merged and moved out of loops, so it costs little.
#include "passes.h"
#include "units.h"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstVisitor.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace leofuzz {
namespace {

// Guesses. Each function that is taken in is one more that a job must compile.
constexpr size_t mostNearCallers = 8, largestNearCallee = 1000;

CallInst *emptyAssembly(IRBuilder<> &builder, Value *operand, Type *result, StringRef constraints,
                        bool mustStay) {
  auto *type = FunctionType::get(result, {operand->getType()}, false);
  CallInst *call = builder.CreateCall(InlineAsm::get(type, "", constraints, mustStay), {operand});
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  if (mustStay)
    call->setOnlyAccessesInaccessibleMemory();
  else
    call->setDoesNotAccessMemory();
  return call;
}

// Two uses of one value look alike afterwards, unless `isUnique`.
void hideValue(Use &use, bool isUnique = false) {
  IRBuilder<> builder(cast<Instruction>(use.getUser()));
  use.set(emptyAssembly(builder, use, use->getType(), "=r,0", isUnique));
}

// The offsets stay in sight, so that two fields of one structure are still known to differ.
void hideObject(Use &address) {
  Use *base = &address;
  while (isa<GetElementPtrInst, BitCastInst>(base->get()))
    base = &cast<Instruction>(base->get())->getOperandUse(0);
  const Value *object = base->get();
  const auto *call = dyn_cast<CallInst>(object);
  if (object->getType()->isPointerTy() && !object->isSwiftError() && !(call && call->isInlineAsm()))
    hideValue(*base);
}

// False for a type that fits no register.
bool readResult(Instruction &instruction) {
  const Type *type = instruction.getType();
  const bool isReal = type->isFloatTy() || type->isDoubleTy();
  if (!isReal && !fitsRegister(type))
    return false;
  IRBuilder<> builder(instruction.getNextNode());
  emptyAssembly(builder, &instruction, builder.getVoidTy(), isReal ? "X" : "r", true);
  return true;
}

// Whether some path leads from an end of the variable's scope to the access.
bool mayBeOutOfScope(const AllocaInst &variable, const Instruction &access) {
  SmallVector<const Instruction *> pending{&access};
  SmallPtrSet<const BasicBlock *, 16> seen;
  auto isMarker = [&](const Instruction *each) {
    return each->isLifetimeStartOrEnd() && any_of(each->operand_values(), [&](const Value *part) {
             return part->stripPointerCasts() == &variable;
           });
  };
  while (!pending.empty()) {
    const Instruction *at = pending.pop_back_val();
    const BasicBlock *block = at->getParent();
    while (at && !isMarker(at))
      at = at->getPrevNode();
    if (at && cast<IntrinsicInst>(at)->getIntrinsicID() == Intrinsic::lifetime_end)
      return true;
    if (!at)
      for (const BasicBlock *before : predecessors(block))
        if (seen.insert(before).second)
          pending.push_back(before->getTerminator());
  }
  return false;
}

bool hasScope(const Value &variable) {
  return any_of(variable.users(), [](const User *user) {
    return cast<Instruction>(user)->isLifetimeStartOrEnd() ||
           (isa<BitCastInst>(user) && hasScope(*user));
  });
}

class FaultKeeper : public InstVisitor<FaultKeeper> {
public:
  explicit FaultKeeper(const DataLayout &dataLayout) : layout(dataLayout) {}

  void visitLoadInst(LoadInst &load) {
    Use &address = load.getOperandUse(LoadInst::getPointerOperandIndex());
    if (cannotFail(address, layout.getTypeStoreSize(load.getType()), false))
      return;
    hideObject(address);
    if (!readResult(load))
      load.setVolatile(true);
  }

  void visitStoreInst(StoreInst &store) {
    Use &address = store.getOperandUse(StoreInst::getPointerOperandIndex());
    if (!cannotFail(address, layout.getTypeStoreSize(store.getValueOperand()->getType()), true))
      hideObject(address);
  }

  void visitMemIntrinsic(MemIntrinsic &transfer) {
    const auto *length = dyn_cast<ConstantInt>(transfer.getLength());
    const uint64_t size = length ? length->getZExtValue() : UINT64_MAX;
    Use &to = transfer.getArgOperandUse(0), &from = transfer.getArgOperandUse(1);
    const bool readMayFail = isa<MemTransferInst>(transfer) && !cannotFail(from, size, false);
    if (!cannotFail(to, size, true))
      hideObject(to);
    if (readMayFail) {
      hideObject(from);
      transfer.setVolatile(ConstantInt::getTrue(transfer.getContext()));
    }
  }

  void visitCallBase(CallBase &call) {
    if (call.isInlineAsm() || isa<IntrinsicInst>(call) || call.isMustTailCall())
      return;
    bool hasPointer = call.getType()->isPointerTy();
    for (Use &argument : call.args()) {
      hasPointer |= argument->getType()->isPointerTy();
      if (argument->getType()->isPointerTy() && !isa<Constant>(argument) &&
          !argument->isSwiftError())
        hideValue(argument, true); // or `free` would be seen to end what was just stored
    }
    if (hasPointer)
      forgetBuiltin(call);
    if (!call.isTerminator())
      readResult(call);
  }

  void visitBinaryOperator(BinaryOperator &operation) {
    const auto *divisor = dyn_cast<ConstantInt>(operation.getOperand(1));
    if (!operation.isIntDivRem() || !fitsRegister(operation.getType()) ||
        (divisor && !divisor->isZero() && !divisor->isMinusOne()))
      return;
    hideValue(operation.getOperandUse(0), true);
    hideValue(operation.getOperandUse(1));
    readResult(operation);
  }

  // It lets the optimiser take an endless loop for one that ends.
  static void visitBranchInst(BranchInst &branch) {
    branch.setMetadata(LLVMContext::MD_loop, nullptr);
  }

private:
  // A fixed place inside a variable. Such variables should end up in registers.
  bool cannotFail(const Use &address, uint64_t size, bool writes) const {
    APInt offset(layout.getIndexTypeSizeInBits(address->getType()), 0);
    const Value *base = address->stripAndAccumulateConstantOffsets(layout, offset, true);
    auto isInside = [&](Type *type) {
      const uint64_t room = type->isSized() ? uint64_t{layout.getTypeAllocSize(type)} : 0;
      return size <= room && offset.ule(room - size);
    };
    if (const auto *global = dyn_cast<GlobalVariable>(base))
      return isInside(global->getValueType()) && !(writes && global->isConstant());
    const auto *local = dyn_cast<AllocaInst>(base);
    return local && !local->isArrayAllocation() && isInside(local->getAllocatedType()) &&
           !(hasScope(*local) && mayBeOutOfScope(*local, *cast<Instruction>(address.getUser())));
  }

  const DataLayout &layout;
};

bool isInlinable(Function &callee, const Function &caller, const Partition &partition) {
  auto agree = [&](auto kind) {
    return callee.getFnAttribute(kind) == caller.getFnAttribute(kind);
  };
  return partition.isSmall(callee) && partition.isCopied(callee) && canInstrument(callee) &&
         !isCoroutine(callee) && agree("target-features") && agree(Attribute::SanitizeAddress) &&
         agree(Attribute::StrictFP) && isInlineViable(callee).isSuccess();
}

// A small function is changed only in this copy, so its other callers are as fast as they were,
// and their units are not compiled again.
void inlineSmall(CallBase &call, const Partition &partition, SmallPtrSetImpl<Function *> &open) {
  Function *callee = call.getCalledFunction();
  if (!callee || !isInlinable(*callee, *call.getFunction(), partition) ||
      !open.insert(callee).second)
    return;
  InlineFunctionInfo inlined;
  if (InlineFunction(call, inlined).isSuccess())
    for (CallBase *inner : inlined.InlinedCallSites)
      inlineSmall(*inner, partition, open);
  open.erase(callee);
}

void inlineSmallCallees(Function &function, const Partition &partition) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction); call && !isa<IntrinsicInst>(call))
      calls.push_back(call);
  SmallPtrSet<Function *, 8> open{&function};
  for (CallBase *call : calls)
    inlineSmall(*call, partition, open);
}

SetVector<Function *> callersOf(Function &function) {
  SetVector<Function *> callers;
  for (const Use &use : function.uses())
    if (auto *call = dyn_cast<CallBase>(use.getUser()); call && call->isCallee(&use))
      if (!call->getFunction()->hasOptNone())
        callers.insert(call->getFunction());
  return callers;
}

SetVector<Function *> nearFunctions(ArrayRef<Instruction *> targets, const Partition &partition) {
  SetVector<Function *> near;
  for (Instruction *instruction : targets)
    near.insert(instruction->getFunction());
  for (Function *function : to_vector<8>(near))
    if (const auto callers = callersOf(*function); callers.size() <= mostNearCallers)
      near.insert(callers.begin(), callers.end());
  for (Instruction *instruction : targets) {
    const auto *call = dyn_cast<CallBase>(instruction);
    Function *callee = call ? directCallee(*call) : nullptr;
    if (callee && !callee->isDeclarationForLinker() && !partition.isCopied(*callee) &&
        callee->getInstructionCount() <= largestNearCallee)
      near.insert(callee);
  }
  near.remove_if([](Function *each) {
    return !canInstrument(*each) || each->hasOptNone() || isCoroutine(*each);
  });
  return near;
}

} // namespace

void keepNearFaults(ArrayRef<Instruction *> targets, const Partition &partition) {
  const SetVector<Function *> near = nearFunctions(targets, partition);
  for (Function *function : near)
    inlineSmallCallees(*function, partition);
  for (Function *function : near) {
    promoteVariables(*function); // which shows the variable that a pointer leads to
    function->removeFnAttr(Attribute::MustProgress);
    FaultKeeper keeper(function->getParent()->getDataLayout());
    for (Instruction *instruction : to_vector<0>(make_pointer_range(instructions(*function))))
      keeper.visit(*instruction);
  }
}

} // namespace leofuzz
