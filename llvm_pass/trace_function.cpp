// Gives each integer and pointer of a function a label, which is 0 while it is concrete.
//
//   %s = add i32 %a, %b   gains   %any = or i64 %a.label, %b.label
//                                 br (%any != 0), %slow, %next
//                         slow:   %l = call @leofuzz_trace_binary(site, %a.label, %a, %b.label, %b)
//                         next:   %s.label = phi i64 [0, ...], [%l, %slow]
//
// A value that no argument, load or call can reach gets no code at all.
#include "trace_runtime.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstVisitor.h>

using namespace llvm;

namespace leofuzz {
namespace {

constexpr unsigned pairShift = 32;
// They use no operand's value, so nothing is lost on them.
constexpr Intrinsic::ID hintIntrinsics[] = {Intrinsic::assume, Intrinsic::is_constant,
                                            Intrinsic::objectsize, Intrinsic::prefetch};

class FunctionTracer : public InstVisitor<FunctionTracer> {
public:
  FunctionTracer(TraceRuntime &traceRuntime, Function &traced)
      : runtime(traceRuntime), function(traced), layout(traced.getParent()->getDataLayout()),
        builder(traced.getContext()), zero(builder.getInt64(0)) {}

  void run() {
    std::vector<std::pair<Instruction *, lf_site>> originals;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
      for (Instruction &instruction : *block)
        originals.emplace_back(&instruction, runtime.placeOf(instruction));
    findDependents();
    enter();
    for (const auto &[instruction, itsPlace] : originals) {
      place = itsPlace;
      builder.SetInsertPoint(instruction);
      visit(*instruction);
    }
    for (const auto &[original, label] : phis)
      for (unsigned each = 0; each < original->getNumIncomingValues(); ++each)
        label->addIncoming(labelOf(original->getIncomingValue(each)),
                           original->getIncomingBlock(each));
    for (const Guard &guard : reverse(guards)) // so that each split moves few instructions
      branchRound(guard);
  }

  void visitInstruction(Instruction &instruction) {
    const TracedOperation operation = tracedOperationOf(instruction);
    if (operation.op == LF_OP_NONE) {
      const SmallVector<Value *, 4> operands(instruction.operands());
      if (!instruction.isEHPad() && !isa<ResumeInst>(instruction))
        ifLabelled(operands, [&] { return runtime.call(builder, "unmodelled", {}); });
    } else if (operation.overflow != LF_OP_NONE) {
      Type *type = operation.operands[0]->getType();
      Value *result = compute(operation, operation.op, tracedBits(type));
      labels[&instruction] = pairOf(result, compute(operation, operation.overflow, 1));
    } else {
      labels[&instruction] = compute(operation, operation.op, tracedBits(instruction.getType()));
    }
  }

  void visitPHINode(PHINode &phi) {
    if (!dependents.count(&phi))
      return;
    phis.emplace_back(&phi, builder.CreatePHI(zero->getType(), phi.getNumIncomingValues()));
    labels[&phi] = phis.back().second;
  }

  void visitExtractValueInst(ExtractValueInst &extract) {
    if (tracedBits(extract.getType()))
      labels[&extract] = fieldOf(labelOf(extract.getAggregateOperand()), extract.getIndices()[0]);
  }

  void visitInsertValueInst(InsertValueInst &insert) {
    if (!isPair(insert.getType()))
      return;
    Value *whole = labelOf(insert.getAggregateOperand());
    Value *part = labelOf(insert.getInsertedValueOperand());
    labels[&insert] =
        insert.getIndices()[0] ? pairOf(fieldOf(whole, 0), part) : pairOf(part, fieldOf(whole, 1));
  }

  void visitGetElementPtrInst(GetElementPtrInst &address) {
    if (!tracedBits(address.getType()))
      return;
    builder.SetInsertPoint(address.getNextNode());
    Value *label = labelOf(address.getPointerOperand());
    bool isPlaced = address.hasAllZeroIndices();
    auto add = [&](Value *index, uint64_t scale) {
      label = guarded(either(label, labelOf(index)), [&] {
        return runtime.call(builder, "offset",
                            {site(LF_OP_NONE, tracedBits(index->getType())), &address, label,
                             labelOf(index), index, builder.getInt64(scale)});
      });
      isPlaced = true;
    };
    for (auto step = gep_type_begin(address); step != gep_type_end(address); ++step)
      if (labelOf(step.getOperand()) != zero && tracedBits(step.getOperand()->getType()) <= 64)
        add(step.getOperand(), layout.getTypeAllocSize(step.getIndexedType()));
    if (!isPlaced)
      add(zero, 0);
    labels[&address] = label;
  }

  void visitAllocaInst(AllocaInst &variable) {
    // The entry block's first variables stay together, ahead of all code.
    Instruction *next = variable.getNextNode();
    const bool isFirst = variable.getParent() == start->getParent() && variable.comesBefore(start);
    builder.SetInsertPoint(isFirst ? start : next);
    noteObject(&variable, variable.getArraySize(),
               layout.getTypeAllocSize(variable.getAllocatedType()));
  }

  void visitLoadInst(LoadInst &load) {
    Value *fields[2] = {zero, zero};
    forEachField(load.getPointerOperand(), load.getType(),
                 [&](unsigned field, const auto &operands) {
                   fields[field] = runtime.call(builder, "load", operands);
                 });
    if (hasLabel(load.getType()))
      labels[&load] = pairOf(fields[0], fields[1]);
  }

  void visitStoreInst(StoreInst &store) {
    Value *value = store.getValueOperand(), *label = labelOf(value);
    forEachField(store.getPointerOperand(), value->getType(), [&](unsigned field, auto operands) {
      operands.push_back(isPair(value->getType()) ? fieldOf(label, field) : label);
      runtime.call(builder, "store", operands);
    });
  }

  void visitBranchInst(BranchInst &branch) {
    if (!branch.isConditional())
      return;
    Value *condition = branch.getCondition();
    ifLabelled(condition, [&] {
      return runtime.call(builder, "branch", {site(), labelOf(condition), condition});
    });
  }

  void visitSwitchInst(SwitchInst &choice) {
    Value *subject = choice.getCondition();
    const unsigned bits = tracedBits(subject->getType());
    if (bits > 64)
      return visitInstruction(choice);
    ifLabelled(subject, [&] {
      std::vector<uint64_t> cases;
      for (const auto &arm : choice.cases())
        cases.push_back(arm.getCaseValue()->getZExtValue());
      Value *table = runtime.constantTable(ConstantDataArray::get(function.getContext(), cases));
      return runtime.call(builder, "switch",
                          {site(LF_OP_NONE, bits), labelOf(subject), subject, table,
                           builder.getInt64(cases.size())});
    });
  }

  void visitReturnInst(ReturnInst &exit) {
    Value *result = exit.getReturnValue();
    if (!result || !hasLabel(result->getType()) || exit.getParent()->getTerminatingMustTailCall())
      return;
    put(offsetof(lf_calls, returner), &function);
    put(offsetof(lf_calls, result), labelOf(result));
  }

  void visitCallBase(CallBase &call) {
    if (is_contained(hintIntrinsics, call.getIntrinsicID()))
      return;
    if (isa<IntrinsicInst>(call) || call.isInlineAsm())
      return visitInstruction(call);
    Value *passed = passArguments(call);
    // An inlined wrapper, such as a fortified memcpy, acts for the line that called it.
    const bool hasOwnSite = !function.hasFnAttribute(Attribute::AlwaysInline);
    if (hasOwnSite)
      put(offsetof(lf_calls, site), site());
    if (call.isMustTailCall())
      return;
    moveAfter(call);
    if (hasOwnSite)
      put(offsetof(lf_calls, site), zero);
    const Function *callee = directCallee(call);
    const bool isTraced = callee && canInstrument(*callee);
    if (hasLabel(call.getType()) && !call.use_empty())
      labels[&call] = takeResult(call, isTraced);
    if (callee && isOperatorNew(*callee) && call.arg_size() > 0)
      noteObject(&call, call.getArgOperand(0), 1);
    else if (!isTraced)
      guarded(passed, [&] { return runtime.call(builder, "returned", {}); });
  }

private:
  // What follows `condition`, up to `call`, is to run only if it holds.
  struct Guard {
    Instruction *condition;
    CallInst *call;
  };

  static bool isOperatorNew(const Function &callee) {
    const StringRef name = callee.getName();
    return (name.find("_Znwm") == 0 || name.find("_Znam") == 0) && name.substr(5) != "Pv";
  }

  void findDependents() {
    std::vector<Value *> pending;
    auto add = [&](Value *value) {
      if (hasLabel(value->getType()) && dependents.insert(value).second)
        pending.push_back(value);
    };
    for (Argument &argument : function.args())
      add(&argument);
    for (Instruction &instruction : instructions(function))
      if (isa<LoadInst, CallBase>(instruction))
        add(&instruction);
    while (!pending.empty()) {
      Value *value = pending.back();
      pending.pop_back();
      for (User *user : value->users())
        add(user);
    }
  }

  Value *labelOf(Value *value) const {
    Value *label = labels.lookup(value);
    return label ? label : zero;
  }

  Value *either(Value *a, Value *b) {
    return a == zero || a == b ? b : b == zero ? a : builder.CreateOr(a, b);
  }

  Value *pairOf(Value *first, Value *second) {
    return either(first, builder.CreateShl(second, pairShift));
  }

  Value *fieldOf(Value *pair, unsigned field) {
    return field ? builder.CreateLShr(pair, pairShift) : builder.CreateAnd(pair, UINT32_MAX);
  }

  Value *site(lf_op op = LF_OP_NONE, unsigned bits = 0, unsigned resultBits = 0,
              uint8_t flags = 0) {
    return builder.getInt64(runtime.addSite({place.block,
                                             {place.lines[0], place.lines[1]},
                                             static_cast<uint8_t>(op),
                                             flags,
                                             static_cast<uint8_t>(bits),
                                             static_cast<uint8_t>(resultBits)}));
  }

  // The result of the call that `emit` makes if `label` is not 0 at run time, and else 0.
  Value *guarded(Value *label, function_ref<CallInst *()> emit) {
    if (label == zero)
      return zero;
    auto *condition = builder.Insert(new ICmpInst(CmpInst::ICMP_NE, label, zero));
    guards.push_back({condition, emit()});
    return guards.back().call;
  }

  Value *ifLabelled(ArrayRef<Value *> values, function_ref<CallInst *()> emit) {
    Value *any = zero;
    for (Value *value : values)
      any = either(any, labelOf(value));
    return guarded(any, emit);
  }

  void branchRound(const Guard &guard) {
    BasicBlock *head = guard.condition->getParent();
    BasicBlock *next = head->splitBasicBlock(guard.call->getNextNode());
    BasicBlock *slow = head->splitBasicBlock(guard.condition->getNextNode());
    slow->moveAfter(&function.back());
    head->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(head);
    builder.CreateCondBr(guard.condition, slow, next);
    if (guard.call->use_empty())
      return;
    builder.SetInsertPoint(&next->front());
    PHINode *label = builder.CreatePHI(zero->getType(), 2);
    guard.call->replaceAllUsesWith(label);
    label->addIncoming(zero, head);
    label->addIncoming(guard.call, slow);
  }

  Value *compute(const TracedOperation &operation, lf_op op, unsigned resultBits) {
    const unsigned bits = tracedBits(operation.operands[0]->getType());
    if (op == LF_OP_ZEXT && bits == resultBits)
      return labelOf(operation.operands[0]);
    return ifLabelled(operation.operands, [&] {
      SmallVector<Value *, 7> arguments{site(op, bits, resultBits, operation.flags)};
      for (size_t each = 0; each < operation.operands.size(); ++each) {
        Value *operand = operation.operands[each];
        arguments.append({labelOf(operand), operand});
        if (tracedBits(operand->getType()) > 64)
          put(offsetof(lf_calls, high) + each * sizeof(uint64_t), builder.CreateLShr(operand, 64));
      }
      const size_t count = operation.operands.size();
      return runtime.call(builder,
                          count == 1   ? "unary"
                          : count == 2 ? "binary"
                                       : "ternary",
                          arguments);
    });
  }

  // Gives `emit` the operands that the runtime's load and store begin with.
  void forEachField(Value *address, Type *type,
                    function_ref<void(unsigned, SmallVector<Value *, 5>)> emit) {
    if (!tracedBits(address->getType()))
      return;
    auto access = [&](unsigned field, Type *part, Value *at, Value *label) {
      emit(field, {site(LF_OP_NONE, tracedBits(part)), at, label,
                   builder.getInt64(layout.getTypeStoreSize(part))});
    };
    if (!isPair(type))
      return access(0, type, address, labelOf(address));
    access(0, type->getStructElementType(0), address, labelOf(address));
    const uint64_t offset = layout.getStructLayout(cast<StructType>(type))->getElementOffset(1);
    access(1, type->getStructElementType(1),
           builder.CreateAdd(TraceRuntime::word(builder, address), builder.getInt64(offset)), zero);
  }

  void noteObject(Value *object, Value *count, uint64_t elementSize) {
    Value *label = labelOf(count);
    Value *where = label == zero ? zero : site(LF_OP_NONE, tracedBits(count->getType()));
    runtime.call(builder, "object", {where, object, label, count, builder.getInt64(elementSize)});
  }

  // Of this thread's lf_calls.
  Value *slot(size_t offset) {
    return builder.CreateConstGEP1_64(zero->getType(), calls, offset / sizeof(uint64_t));
  }
  void put(size_t offset, Value *value) {
    builder.CreateStore(TraceRuntime::word(builder, value), slot(offset));
  }
  Value *get(size_t offset) { return builder.CreateLoad(zero->getType(), slot(offset)); }
  static size_t argumentOffset(unsigned position) {
    return offsetof(lf_calls, arguments) + position * sizeof(uint64_t);
  }

  void enter() {
    start = &*find_if(function.getEntryBlock(), [](const Instruction &instruction) {
      const auto *variable = dyn_cast<AllocaInst>(&instruction);
      return !variable || !variable->isStaticAlloca();
    });
    builder.SetInsertPoint(start);
    Value *list =
        function.isVarArg() ? builder.CreateAlloca(zero->getType(), builder.getInt32(3)) : nullptr;
    const unsigned count = std::min<size_t>(function.arg_size(), LF_MOST_ARGUMENTS);
    Value *address = runtime.call(builder, "enter", {&function, builder.getInt64(count)});
#if LLVM_VERSION_MAJOR < 17
    calls = builder.CreateIntToPtr(address, zero->getType()->getPointerTo());
#else
    calls = builder.CreateIntToPtr(address, builder.getPtrTy());
#endif
    for (Argument &argument : make_range(function.arg_begin(), function.arg_begin() + count)) {
      if (!hasLabel(argument.getType()) || argument.use_empty())
        continue;
      Value *passed = get(argumentOffset(argument.getArgNo()));
      if (!argument.hasByValAttr()) {
        labels[&argument] = passed;
        continue;
      }
      const uint64_t size = layout.getTypeAllocSize(argument.getParamByValType());
      runtime.call(builder, "copy", {&argument, passed, builder.getInt64(size)});
    }
    if (list && function.getCallingConv() == CallingConv::C)
      enterVariadic(builder.CreatePointerCast(list, bytePointerType(function.getContext())));
    // Something of ours for the variables' code to go before, which then precedes the program's.
    start = cast<Instruction>(builder.CreateFreeze(address));
  }

  void enterVariadic(Value *list) {
    SmallVector<Type *, 1> overloads;
    if (LLVM_VERSION_MAJOR >= 19)
      overloads.push_back(list->getType());
    builder.CreateIntrinsic(Intrinsic::vastart, overloads, {list});
    runtime.call(builder, "variadic", {list, builder.getInt64(function.arg_size())});
    builder.CreateIntrinsic(Intrinsic::vaend, overloads, {list});
  }

  // Returns what is 0 if no argument has a label.
  Value *passArguments(CallBase &call) {
    SmallVector<Value *, 8> passed;
    Value *any = zero;
    for (unsigned each = 0; each < call.arg_size() && passed.size() < LF_MOST_ARGUMENTS; ++each) {
      Value *argument = call.getArgOperand(each);
      const unsigned bits = tracedBits(argument->getType());
      const bool isFixed = each < call.getFunctionType()->getNumParams();
      if (call.isByValArgument(each)) {
        if (isFixed)
          passed.push_back(argument);
      } else if (isFixed || (bits && bits <= 64)) {
        passed.push_back(labelOf(argument));
        any = either(any, passed.back());
      }
    }
    while (!passed.empty() && passed.back() == zero)
      passed.pop_back();
    if (passed.empty())
      return zero;
    put(offsetof(lf_calls, callee), call.getCalledOperand());
    put(offsetof(lf_calls, count), builder.getInt64(passed.size()));
    for (unsigned each = 0; each < passed.size(); ++each)
      put(argumentOffset(each), passed[each]);
    return any;
  }

  void moveAfter(CallBase &call) {
    auto *invoke = dyn_cast<InvokeInst>(&call);
    if (!invoke)
      return builder.SetInsertPoint(call.getNextNode());
    BasicBlock *old = invoke->getNormalDest();
    BasicBlock *between = BasicBlock::Create(function.getContext(), "", &function, old);
    old->replacePhiUsesWith(invoke->getParent(), between);
    invoke->setNormalDest(between);
    builder.SetInsertPoint(between);
    builder.SetInsertPoint(builder.CreateBr(old));
  }

  Value *takeResult(CallBase &call, bool isTraced) {
    Value *label = get(offsetof(lf_calls, result));
    if (isTraced)
      return label;
    Value *callee = TraceRuntime::word(builder, call.getCalledOperand());
    Value *isMeant = builder.CreateICmpEQ(get(offsetof(lf_calls, returner)), callee);
    return builder.CreateSelect(isMeant, label, zero);
  }

  TraceRuntime &runtime;
  Function &function;
  const DataLayout &layout;
  IRBuilder<> builder;
  Value *zero;
  Value *calls = nullptr;
  Instruction *start = nullptr;
  lf_site place{};
  DenseSet<Value *> dependents;
  DenseMap<Value *, Value *> labels;
  std::vector<std::pair<PHINode *, PHINode *>> phis;
  std::vector<Guard> guards;
};

} // namespace

void traceFunction(TraceRuntime &runtime, Function &function) {
  FunctionTracer(runtime, function).run();
}

} // namespace leofuzz
