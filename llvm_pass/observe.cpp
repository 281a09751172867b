// Shows a function's comparisons, accesses and stores to afl_core/observer, with their labels.
//
//   %n = load i32, ptr %p       gains   %n.label = call @leofuzz_observe_load(%p, %n)
//   %c = icmp slt i32 %n, 16            %c.label = call @leofuzz_observe_comparison(site, %c, %n,
//   16,
//                                                                                   %n.label, 0)
//
// A value gets its label when that is first needed. A plain local has a second variable for it.
#include "observe.h"

#include "constants.h"
#include "observed_sites.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstVisitor.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace leofuzz {
namespace {

bool isObservable(const Value *value) {
  const Type *type = value->getType();
  return type->isPointerTy() ? type->getPointerAddressSpace() == 0 && !value->isSwiftError()
                             : type->isIntegerTy() && type->getIntegerBitWidth() <= 64;
}

lf_relation relationOf(CmpInst::Predicate predicate) {
  if (ICmpInst::isEquality(predicate))
    return predicate == CmpInst::ICMP_EQ ? LF_IS_EQ : LF_IS_NE;
  if (ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate))
    return ICmpInst::isLT(predicate) ? LF_IS_LT : LF_IS_LE;
  return ICmpInst::isGT(predicate) ? LF_IS_GT : LF_IS_GE;
}

// Of the C library's functions, by their names without fortification and C23's prefix.
StringRef libraryName(const CallBase &call) {
  const Function *callee = directCallee(call);
  if (!callee ||
      (!callee->isDeclarationForLinker() && !callee->hasFnAttribute(Attribute::AlwaysInline)))
    return "";
  if (isa<MemIntrinsic>(call))
    return isa<MemSetInst>(call) ? "memset" : "memcpy";
  StringRef name = callee->getName();
  name.consume_back(".inline");
  name.consume_front("__isoc23_");
  if (name.consume_back("_chk"))
    name.consume_front("__");
  return name;
}

bool isAmong(StringRef name, std::initializer_list<StringRef> names) {
  return is_contained(names, name);
}

// Whether its last fixed argument is a format, and every pointer after it a string to be read.
bool printsWholeStrings(const CallBase &call) {
  const unsigned fixed = call.getFunctionType()->getNumParams();
  const Function *callee = directCallee(call);
  StringRef format;
  return callee && callee->isVarArg() && fixed > 0 && !callee->getName().contains("scan") &&
         getConstantStringInfo(call.getArgOperand(fixed - 1), format) &&
         Regex("^([^%]|%[-0-9lhz]*[%cdiusxX])*$").match(format) && format.contains("%s");
}

// A target's condition checks its own reads, so they say nothing of how near its line came.
bool isOfCondition(const Instruction &instruction) {
  const auto *caller = dyn_cast<CallBase>(&instruction);
  return instruction.hasMetadata("nosanitize") ||
         (caller && libraryName(*caller).find("leofuzz_condition_") == 0);
}

class FunctionObserver : public InstVisitor<FunctionObserver> {
public:
  FunctionObserver(const ProgramIndex &program, ObservedSites &table, Function &observed)
      : index(program), sites(table), function(observed), layout(program.module.getDataLayout()),
        builder(observed.getContext()), zero(builder.getInt64(0)) {}

  void run() {
    const auto originals = to_vector<64>(make_pointer_range(instructions(function)));
    for (Instruction *instruction : originals)
      noteFunctions(*instruction);
    enter();
    for (Instruction *instruction : originals)
      visit(*instruction);
  }

  void visitICmpInst(ICmpInst &test) { labelOf(&test); }

  void visitBranchInst(BranchInst &branch) {
    Value *condition = branch.isConditional() ? branch.getCondition() : nullptr;
    if (!condition || decides(condition, branch))
      return;
    Value *label = labelOf(condition);
    lf_observed_site &site = sites.add(branch, LF_KIND_COMPARISON);
    site.relation = LF_IS_NE, site.traits = LF_TRAIT_DECIDES | LF_TRAIT_CONSTANT;
    sites.setOperand(site, 0, condition);
    builder.SetInsertPoint(&branch);
    call("comparison", {lastSite(), condition, condition, zero, label, zero});
  }

  void visitSwitchInst(SwitchInst &choice) {
    Value *subject = choice.getCondition();
    if (!isObservable(subject))
      return;
    Value *label = labelOf(subject);
    lf_observed_site &site = sites.add(choice, LF_KIND_SWITCH);
    site.size = choice.getNumCases();
    site.traits = LF_TRAIT_SIGNED | LF_TRAIT_CONSTANT | traitsOf(subject);
    sites.setOperand(site, 0, subject);
    const lf_observed_site model = site;
    builder.SetInsertPoint(&choice);
    call("switch", {lastSite(), signedWord(subject), label});
    for (const auto &arm : choice.cases()) {
      lf_observed_site &each = sites.add(choice, LF_KIND_CASE) = model;
      each.kind = LF_KIND_CASE, each.constant = arm.getCaseValue()->getSExtValue();
      each.size = index.idOf(arm.getCaseSuccessor());
    }
  }

  void visitBinaryOperator(BinaryOperator &operation) {
    Value *divisor = operation.getOperand(1);
    if (!operation.isIntDivRem() || !isObservable(divisor) || isa<Constant>(divisor))
      return;
    const bool isSigned =
        operation.getOpcode() == Instruction::SDiv || operation.getOpcode() == Instruction::SRem;
    Value *label = labelOf(divisor);
    lf_observed_site &site = sites.add(operation, LF_KIND_DIVISION);
    site.traits = isSigned ? LF_TRAIT_SIGNED : 0;
    sites.setOperand(site, 0, divisor);
    builder.SetInsertPoint(&operation);
    call("division", {lastSite(), isSigned ? signedWord(divisor) : divisor, label});
  }

  void visitLoadInst(LoadInst &load) {
    access(load, load.getPointerOperand(), layout.getTypeStoreSize(load.getType()));
  }

  void visitStoreInst(StoreInst &store) {
    Value *value = store.getValueOperand(), *address = store.getPointerOperand();
    access(store, address, layout.getTypeStoreSize(value->getType()));
    if (!isObservable(value) || !isObservable(address))
      return;
    AllocaInst *twin = twins.lookup(address);
    int64_t step = 0;
    Value *source = unstepped(value, layout, step), *label = movedLabel(store, source);
    builder.SetInsertPoint(&store);
    if (!twin || !isa<Argument>(source)) {
      lf_observed_site &site = sites.add(store, LF_KIND_STORE);
      sites.setVariable(site, 0, address);
      sites.setOperand(site, 1, source);
      site.traits = traitsOf(value) | (twin ? LF_TRAIT_LOCAL : 0) | (step ? LF_TRAIT_STEP : 0);
      site.constant = step;
      if (auto *load = dyn_cast<LoadInst>(source))
        if (load->getType()->isPointerTy() || twins.count(load->getPointerOperand()))
          site.traits |= LF_TRAIT_RELAYS;
      if (const auto *number = dyn_cast<ConstantInt>(value);
          number || isa<ConstantPointerNull>(value)) {
        site.traits |= LF_TRAIT_CONSTANT;
        site.constant = !number ? 0 : number->isOne() ? 1 : number->getSExtValue();
      }
      label = call("store", {lastSite(), twin ? zero : address, value, label});
    }
    if (twin)
      builder.CreateStore(label, twin);
  }

  void visitReturnInst(ReturnInst &exit) {
    Value *result = exit.getReturnValue();
    if (!result || !isObservable(result) || exit.getParent()->getTerminatingMustTailCall())
      return;
    Value *label = labelOf(result);
    builder.SetInsertPoint(&exit);
    call("return", {&function, label});
  }

  void visitCallBase(CallBase &caller) {
    if (caller.isInlineAsm() || (isa<IntrinsicInst>(caller) && !isa<MemIntrinsic>(caller)))
      return;
    if (printsWholeStrings(caller))
      for (Value *argument : drop_begin(caller.args(), caller.getFunctionType()->getNumParams()))
        if (argument->getType()->isPointerTy() && !isa<Constant>(argument))
          access(caller, argument, 0, LF_KIND_PRINTED);
    if (const StringRef name = libraryName(caller); name.empty())
      passLabels(caller);
    else if (name.find("_Z") != 0)
      observeLibrary(caller, name);
    if (!caller.use_empty())
      labelOf(&caller);
  }

private:
  Value *lastSite() { return builder.getInt64(sites.last()); }

  Value *word(Value *value) {
    return value->getType()->isPointerTy() ? builder.CreatePtrToInt(value, zero->getType())
                                           : builder.CreateZExt(value, zero->getType());
  }

  Value *signedWord(Value *value) {
    const bool hasSign = value->getType()->isIntegerTy() && !value->getType()->isIntegerTy(1);
    return hasSign ? builder.CreateSExt(value, zero->getType()) : word(value);
  }

  Value *call(StringRef hook, ArrayRef<Value *> operands) {
    SmallVector<Value *, 6> words;
    for (Value *operand : operands)
      words.push_back(word(operand));
    const SmallVector<Type *, 6> types(words.size(), zero->getType());
    auto *type = FunctionType::get(zero->getType(), types, false);
    return builder.CreateCall(
        index.module.getOrInsertFunction(("leofuzz_observe_" + hook).str(), type), words);
  }

  static uint32_t traitsOf(Value *value) {
    return (value->getType()->isPointerTy() ? LF_TRAIT_POINTERS : 0) |
           (uncast(value)->getType()->isIntegerTy(8) ? LF_TRAIT_CHARACTER : 0);
  }

  static bool decides(const Value *condition, const Instruction &end) {
    const auto *test = dyn_cast<ICmpInst>(condition);
    const auto *branch = dyn_cast<BranchInst>(&end);
    return test && isObservable(test->getOperand(0)) && branch && branch->isConditional() &&
           branch->getCondition() == test && test->getParent() == end.getParent();
  }

  // The label of what is stored, which may be a pointer or the variable itself with a sum added.
  Value *movedLabel(StoreInst &store, Value *sum) {
    auto *operation = dyn_cast<Instruction>(sum);
    const bool isPointer = isa<GetElementPtrInst>(sum);
    Value *label = labelOf(sum);
    if (!isObservable(sum) || !operation ||
        !(isPointer || operation->getOpcode() == Instruction::Add ||
          operation->getOpcode() == Instruction::Sub))
      return label;
    int64_t step = 0;
    Value *from = unstepped(operation->getOperand(0), layout, step);
    const auto *load = dyn_cast<LoadInst>(from);
    const bool isSelf =
        load && sites.areOneVariable(load->getPointerOperand(), store.getPointerOperand());
    if (!load || !isObservable(from) || !(isPointer || isSelf))
      return label;
    Value *fromLabel = labelOf(from);
    builder.SetInsertPoint(&store);
    label = isSelf && isPointer ? builder.CreateAnd(label, LF_SOURCE_ALL) : label;
    return call("move",
                {builder.getInt64(isPointer), signedWord(from), fromLabel, signedWord(sum), label});
  }

  bool moveAfter(Instruction &instruction) {
    const auto *invoke = dyn_cast<InvokeInst>(&instruction);
    const auto *plain = dyn_cast<CallInst>(&instruction);
    if (invoke && invoke->getNormalDest()->getSinglePredecessor())
      builder.SetInsertPoint(&*invoke->getNormalDest()->getFirstInsertionPt());
    else if (instruction.isTerminator() || (plain && plain->isMustTailCall()))
      return false;
    else
      builder.SetInsertPoint(instruction.getNextNode());
    return true;
  }

  void noteFunctions(Instruction &instruction) {
    const auto *caller = dyn_cast<CallBase>(&instruction);
    for (const Use &operand : instruction.operands())
      if (isa<Constant>(operand) && !(caller && caller->isCallee(&operand)))
        for (const Function *taken : sites.functionsAt(*operand))
          sites.add(instruction, LF_KIND_FUNCTION).constant = index.idOf(&taken->getEntryBlock());
  }

  void enter() {
    BasicBlock &entry = function.getEntryBlock();
    SmallVector<AllocaInst *, 16> locals;
    Instruction *start = firstCodePoint(entry);
    for (Instruction &variable : make_range(entry.begin(), start->getIterator()))
      locals.push_back(cast<AllocaInst>(&variable));
    for (AllocaInst *local : locals) {
      builder.SetInsertPoint(local);
      AllocaInst *twin =
          isAllocaPromotable(local) ? builder.CreateAlloca(zero->getType()) : nullptr;
      builder.SetInsertPoint(start);
      if (twin)
        builder.CreateStore(zero, twins[local] = twin);
      else if (isObservable(local))
        call("copy",
             {local, zero, builder.getInt64(layout.getTypeAllocSize(local->getAllocatedType()))});
    }
    builder.SetInsertPoint(start);
    for (size_t each = std::min<size_t>(function.arg_size(), LF_LABELLED_PARAMETERS); each-- > 0;)
      labels[function.getArg(each)] = call("parameter", {&function, builder.getInt64(each)});
    if (function.getName() == "main" && !function.arg_empty())
      labels[function.getArg(0)] = builder.getInt64(LF_SOURCE_ARGUMENTS);
  }

  void passLabels(CallBase &caller) {
    SmallVector<Value *, 6> operands(1 + LF_LABELLED_PARAMETERS, zero);
    operands[0] = caller.getCalledOperand();
    for (unsigned each = 0; each < caller.arg_size() && each < LF_LABELLED_PARAMETERS; ++each)
      operands[1 + each] = labelOf(caller.getArgOperand(each));
    builder.SetInsertPoint(&caller);
    if (!caller.arg_empty())
      call("call", operands);
  }

  void observeLibrary(CallBase &caller, StringRef name) {
    const ByteComparison *comparison = byteComparisonOf(caller);
    const bool hasLength = caller.arg_size() > 2 && isObservable(caller.getArgOperand(2));
    const bool copies = hasLength && isAmong(name, {"memcpy", "memmove", "memset"});
    const bool compares = hasLength && comparison && !comparison->stopsAtNul && name != "memmem";
    for (unsigned each = 0; each < caller.arg_size(); ++each) {
      Value *argument = caller.getArgOperand(each);
      const bool spans =
          each < 2 && (copies || compares || (hasLength && !each && name == "strncpy"));
      if (!argument->getType()->isPointerTy())
        continue;
      if (const auto *size = spans ? dyn_cast<ConstantInt>(caller.getArgOperand(2)) : nullptr)
        access(caller, argument, size->getLimitedValue(UINT32_MAX));
      else if (spans)
        access(caller, argument, 0, LF_KIND_LENGTH, caller.getArgOperand(2));
      else if (!each && isAmong(name, {"strcpy", "strcat", "strncat", "sprintf", "vsprintf"}))
        access(caller, argument, 0, LF_KIND_STRING);
      else
        access(caller, argument, 0);
    }
    builder.SetInsertPoint(&caller);
    if (copies && isObservable(caller.getArgOperand(0)) && isObservable(caller.getArgOperand(1)))
      call("copy", {caller.getArgOperand(0), name == "memset" ? zero : caller.getArgOperand(1),
                    caller.getArgOperand(2)});
  }

  // The last index of an address that is not constant, with its array's declared length.
  struct Element {
    GetElementPtrInst *address = nullptr;
    Value *index = nullptr;
    uint64_t size = 0, count = 0;
  };

  Element elementOf(Value *address) const {
    auto *offset = dyn_cast<GetElementPtrInst>(address);
    Element element;
    if (!offset)
      return element;
    Type *outer = nullptr;
    for (auto step = gep_type_begin(offset); step != gep_type_end(offset); ++step) {
      const uint64_t count = outer && outer->isArrayTy() ? outer->getArrayNumElements() : 0;
      outer = step.getIndexedType();
      if (!isa<Constant>(step.getOperand()) && isObservable(step.getOperand()))
        element = {offset, step.getOperand(), layout.getTypeAllocSize(outer),
                   count > 1 ? count : 0};
    }
    return element;
  }

  void access(Instruction &instruction, Value *address, uint64_t size,
              lf_kind kind = LF_KIND_POINTER, Value *length = nullptr) {
    int64_t step = 0;
    Value *base = unstepped(address, layout, step);
    if (isOfCondition(instruction) || !isObservable(address) || !isObservable(base) ||
        (isa<AllocaInst, Constant>(base) && kind == LF_KIND_POINTER))
      return;
    if (const Element element = elementOf(base); kind == LF_KIND_POINTER && size && element.size) {
      observeElement(instruction, LF_KIND_INDEX, address, element);
      return;
    }
    Value *baseLabel = labelOf(base), *lengthLabel = length ? labelOf(length) : zero;
    builder.SetInsertPoint(&instruction);
    if (kind == LF_KIND_STRING && !moveAfter(instruction))
      return;
    lf_observed_site &site = addAccess(instruction, kind, base, length);
    site.size = size;
    // A copy of a fixed size is likely to be a structure's assignment.
    auto *caller = dyn_cast<CallBase>(&instruction);
    if (caller && !(size && isa<MemIntrinsic>(caller)))
      site.callee = sites.name(libraryName(*caller));
    call("access", {lastSite(), address, base, baseLabel, length ? length : zero, lengthLabel});
  }

  lf_observed_site &addAccess(Instruction &instruction, lf_kind kind, Value *base, Value *number) {
    lf_observed_site &site = sites.add(instruction, kind);
    if (isa<AllocaInst, Constant>(base))
      sites.setVariable(site, 0, base);
    else
      sites.setOperand(site, 0, base);
    if (number)
      sites.setOperand(site, 1, number);
    return site;
  }

  // Before an access of it, or after the instruction that makes its address.
  Value *observeElement(Instruction &instruction, lf_kind kind, Value *address,
                        const Element &element) {
    int64_t baseStep = 0, indexStep = 0;
    Value *base = unstepped(element.address->getPointerOperand(), layout, baseStep);
    Value *baseLabel = labelOf(base), *label = labelOf(unstepped(element.index, layout, indexStep));
    builder.SetInsertPoint(kind == LF_KIND_INDEX ? &instruction : instruction.getNextNode());
    lf_observed_site &site = addAccess(instruction, kind, base, element.index);
    site.size = element.size, site.count = element.count, site.constant = indexStep;
    Value *position = signedWord(element.index);
    Value *first = builder.CreateSub(word(element.address),
                                     builder.CreateMul(position, builder.getInt64(element.size)));
    return call(kind == LF_KIND_INDEX ? "access" : "element",
                {lastSite(), address, first, baseLabel, position, label});
  }

  Value *labelOf(Value *value) {
    auto *instruction = dyn_cast<Instruction>(value);
    if (const auto known = labels.find(value); known != labels.end())
      return known->second;
    labels[value] = zero;
    Value *label = instruction && isObservable(value) ? makeLabel(*instruction) : zero;
    return labels[value] = label;
  }

  Value *makeLabel(Instruction &instruction) {
    if (Value *inner = uncast(&instruction); inner != &instruction)
      return labelOf(inner);
    if (auto *load = dyn_cast<LoadInst>(&instruction)) {
      Value *address = load->getPointerOperand();
      moveAfter(*load);
      if (AllocaInst *twin = twins.lookup(address))
        return builder.CreateLoad(zero->getType(), twin);
      return isObservable(address) ? call("load", {address, load}) : zero;
    }
    if (auto *test = dyn_cast<ICmpInst>(&instruction))
      return comparisonLabel(*test);
    if (auto *caller = dyn_cast<CallBase>(&instruction))
      return resultLabel(*caller);
    if (auto *phi = dyn_cast<PHINode>(&instruction))
      return phiLabel(*phi);
    if (Value *altered = alteredBy(&instruction)) {
      Value *label = labelOf(altered);
      moveAfter(instruction);
      return label == zero ? zero : builder.CreateOr(label, LF_SOURCE_ALTERED);
    }
    if (const Element element = elementOf(&instruction); element.size)
      return observeElement(instruction, LF_KIND_ELEMENT, &instruction, element);
    if (!isa<BinaryOperator, SelectInst>(instruction))
      return zero;
    SmallVector<Value *, 3> parts;
    for (Value *operand : instruction.operands())
      parts.push_back(labelOf(operand));
    moveAfter(instruction);
    return builder.CreateAnd(builder.CreateOr(parts), LF_SOURCE_ALL);
  }

  // Where `a && b` is cut short, its constant stands for the outcome of `a`.
  Value *phiLabel(PHINode &phi) {
    builder.SetInsertPoint(&phi);
    PHINode *label = builder.CreatePHI(zero->getType(), phi.getNumIncomingValues());
    labels[&phi] = label;
    for (BasicBlock *before : phi.blocks()) {
      Value *value = phi.getIncomingValueForBlock(before);
      auto *branch = dyn_cast<BranchInst>(before->getTerminator());
      if (isa<Constant>(value) && phi.getType()->isIntegerTy(1) && branch &&
          branch->isConditional())
        value = branch->getCondition();
      label->addIncoming(value == before->getTerminator() ? zero : labelOf(value), before);
    }
    return label;
  }

  Value *comparisonLabel(ICmpInst &test) {
    Value *left = test.getOperand(0), *right = test.getOperand(1);
    CmpInst::Predicate predicate = test.getPredicate();
    if (!isObservable(left))
      return zero;
    if (isa<Constant>(left))
      std::swap(left, right), predicate = test.getSwappedPredicate();
    Value *leftLabel = labelOf(left), *rightLabel = labelOf(right);
    const bool isSigned = !test.isUnsigned();
    lf_observed_site &site = sites.add(test, LF_KIND_COMPARISON);
    site.relation = relationOf(predicate);
    site.traits = traitsOf(left) | (isSigned ? LF_TRAIT_SIGNED : 0) |
                  (isa<ConstantData>(right) ? LF_TRAIT_CONSTANT : 0) |
                  (decides(&test, *test.getParent()->getTerminator()) ? LF_TRAIT_DECIDES : 0);
    sites.setOperand(site, 0, left);
    sites.setOperand(site, 1, right);
    moveAfter(test);
    return call("comparison", {lastSite(), &test, isSigned ? signedWord(left) : left,
                               isSigned ? signedWord(right) : right, leftLabel, rightLabel});
  }

  Value *bytesLabel(CallBase &caller, const ByteComparison &comparison) {
    Value *left = caller.getArgOperand(comparison.left);
    Value *right = caller.getArgOperand(comparison.right);
    if (isa<Constant>(left))
      std::swap(left, right);
    Value *leftLabel = labelOf(left), *rightLabel = labelOf(right);
    if (!moveAfter(caller))
      return zero;
    lf_observed_site &site = sites.add(caller, LF_KIND_BYTES);
    site.callee = sites.name(comparison.name);
    StringRef literal;
    site.traits = (comparison.stopsAtNul ? LF_TRAIT_TEXT : 0) |
                  (getConstantStringInfo(right, literal) ? LF_TRAIT_CONSTANT : 0);
    Value *isMatch = caller.getType()->isPointerTy() ? builder.CreateIsNotNull(&caller)
                                                     : builder.CreateIsNull(&caller);
    Value *size =
        comparison.length ? caller.getArgOperand(*comparison.length) : builder.getInt64(UINT64_MAX);
    return call("bytes",
                {lastSite(), isMatch, left, right, size, builder.CreateOr(leftLabel, rightLabel)});
  }

  Value *resultLabel(CallBase &caller) {
    if (caller.getIntrinsicID() == Intrinsic::expect)
      return labelOf(caller.getArgOperand(0));
    if (caller.isInlineAsm() || isa<IntrinsicInst>(caller))
      return zero;
    const StringRef name = libraryName(caller);
    if (const ByteComparison *known = byteComparisonOf(caller); known && known->name != "memmem")
      return bytesLabel(caller, *known);
    const bool hasFirst = !caller.arg_empty() && isObservable(caller.getArgOperand(0));
    Value *first = hasFirst ? caller.getArgOperand(0) : zero, *firstLabel = labelOf(first);
    if (!moveAfter(caller))
      return zero;
    lf_observed_site &site = sites.add(caller, LF_KIND_CALL);
    site.callee = name.find("_Z") == 0 ? 0 : sites.name(name);
    if (isAmong(name, {"atoi", "atol", "atoll", "strtol", "strtoul", "strtoll", "strtoull",
                       "strlen", "strchr", "strrchr", "strdup", "tolower", "toupper"}))
      site.traits = LF_TRAIT_PURE;
    if (isAmong(name, {"getopt", "__posix_getopt", "getopt_long", "getopt_long_only"}))
      site.sources = LF_SOURCE_ARGUMENTS;
    if (StringRef variable; isAmong(name, {"getenv", "secure_getenv"})) {
      site.sources = LF_SOURCE_ENVIRONMENT;
      site.names[0] = getConstantStringInfo(first, variable) ? sites.name(variable) : 0;
    }
    return call("result", {lastSite(), caller.getCalledOperand(), &caller, first, firstLabel});
  }

  const ProgramIndex &index;
  ObservedSites &sites;
  Function &function;
  const DataLayout &layout;
  IRBuilder<> builder;
  Value *zero;
  DenseMap<Value *, Value *> labels;
  DenseMap<Value *, AllocaInst *> twins; // that hold the plain locals' labels
};

} // namespace

void insertObservers(const ProgramIndex &index) {
  ObservedSites sites(index);
  for (Function *function : index.functions)
    if (isObserved(*function))
      FunctionObserver(index, sites, *function).run();
  sites.finish();
}

} // namespace leofuzz
