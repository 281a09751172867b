// afl_core/runtime/hooks has the functions that are called.
//
// A mark is a plain call until the edges have been counted, so that its branch is no edge:
//
//   call void @leofuzz_watch_number(i32 PROBE, i32 SLOT, i64 %index)
//
// It then becomes:   if (load @leofuzz_pursued) == PROBE: call ...
#include "watches.h"

#include "added_checks.h"
#include "passes.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <array>

using namespace llvm;

namespace leofuzz {
namespace {

class Watches {
public:
  explicit Watches(Constant *stepProbe) : probe(stepProbe) {}
  void add(Instruction &instruction); // of a target's line
  void addGuard(BasicBlock &block);
  void addArrival(Instruction &before);
  void addStore(unsigned slot, const SliceStore &entry);
  void addFrame(unsigned number, CallBase &call);

private:
  void call(Instruction &before, StringRef kind, unsigned slot, ArrayRef<Value *> values);
  void mark(Instruction &before, StringRef kind, ArrayRef<Value *> values) {
    call(before, kind, slotCount++, values);
  }
  void markNumber(Instruction &before, Value *value);
  void markAccess(Instruction &access, Value *address);
  void markCall(CallBase &call);

  Constant *probe;
  unsigned slotCount = 0;
  SmallPtrSet<Value *, 8> numbers;
};

} // namespace

void Watches::call(Instruction &before, StringRef kind, unsigned slot, ArrayRef<Value *> values) {
  IRBuilder<> builder(&before);
  SmallVector<Value *, 4> arguments = {probe, builder.getInt32(slot)};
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

// It leaves a string in its first argument, whose length is none of its arguments.
static bool writesString(const CallBase &call) {
  const Function *callee = directCallee(call);
  StringRef name = callee ? callee->getName() : "";
  name.consume_front("__");
  name.consume_back("_chk");
  static constexpr std::array<StringLiteral, 6> names = {"strcpy",  "stpcpy",  "strcat",
                                                         "strncat", "sprintf", "vsprintf"};
  return is_contained(names, name) && call.arg_size() > 1 && isAddress(call.getArgOperand(0));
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
  if (writesString(call) && !call.isTerminator() && !call.isMustTailCall())
    mark(*call.getNextNode(), "string", {call.getArgOperand(0)});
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
  } else if (instruction.getMetadata(checkedMetadata)) {
    for (Value *operand : instruction.operand_values())
      markNumber(instruction, operand);
    markNumber(*instruction.getNextNode(), &instruction);
  }
}

// Two pointers may be a cursor and its end. No address is nearer to null than another.
static bool hasGap(const ICmpInst &test) {
  const Value *left = test.getOperand(0), *right = test.getOperand(1);
  return isInteger(left) || (isAddress(left) && !isa<Constant>(left) && !isa<Constant>(right));
}

// A call's result may decide the branch, and then its arguments do.
void Watches::addGuard(BasicBlock &block) {
  for (Instruction *instruction : to_vector<32>(make_pointer_range(block))) {
    auto *call = dyn_cast<CallBase>(instruction);
    if (auto *choice = dyn_cast<SwitchInst>(instruction)) {
      markNumber(*choice, choice->getCondition());
    } else if (auto *test = dyn_cast<ICmpInst>(instruction); test && hasGap(*test)) {
      mark(*test, "gap", {test->getOperand(0), test->getOperand(1)});
    } else if (call && !call->use_empty() && !call->isInlineAsm() && !isa<IntrinsicInst>(call)) {
      for (Value *argument : call->args())
        markNumber(*call, argument);
    }
  }
}

void Watches::addArrival(Instruction &before) {
  IRBuilder<> builder(&before);
  Value *caller = builder.CreateIntrinsic(Intrinsic::returnaddress, {}, {builder.getInt32(0)});
  call(before, "arrival", 0, {caller});
}

// A local's address is not shown, or it could not live in a register.
void Watches::addStore(unsigned slot, const SliceStore &entry) {
  StoreInst &store = *entry.store;
  Value *value = store.getValueOperand(), *cell = store.getPointerOperand();
  Type *word = Type::getInt64Ty(store.getContext());
  Value *variable = ConstantInt::get(word, entry.variable);
  if (isInteger(value))
    call(store, "store", slot, {variable, value});
  if (!isAddress(value))
    return;
  if (!isAddress(cell) || isa<AllocaInst>(getUnderlyingObject(cell)))
    cell = ConstantInt::get(word, 0);
  call(store, "pointer", slot, {variable, value, cell});
  if (const auto *step = dyn_cast<GetElementPtrInst>(value); step && step->getNumIndices() == 1)
    call(store, "cursor", slot, {value});
}

void Watches::addFrame(unsigned number, CallBase &frame) {
  const auto *invoke = dyn_cast<InvokeInst>(&frame);
  Instruction *after = invoke ? firstCodePoint(*invoke->getNormalDest()) : frame.getNextNode();
  if (!after || frame.isMustTailCall() || (invoke && !after->getParent()->getSinglePredecessor()))
    return;
  call(frame, "enter", number, {});
  call(*after, "leave", number, {});
}

void insertWatches(Constant *probe, const WatchedCode &code) {
  Watches watches(probe);
  for (Instruction *point : code.arrivals)
    watches.addArrival(*point);
  for (Instruction *instruction : concat<Instruction *const>(code.line, code.uses))
    watches.add(*instruction);
  for (BasicBlock *block : code.guards)
    watches.addGuard(*block);
  for (unsigned slot = 0; slot < code.stores.size(); ++slot)
    watches.addStore(slot, code.stores[slot]);
  for (const auto &[number, frame] : code.frames)
    watches.addFrame(number, *frame);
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
