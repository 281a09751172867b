// Deals with the calls that a project's own -fsanitize= flags have left in its bitcode.
//
// A failed undefined-behaviour check becomes an illegal instruction, which ends a run cheaply and
// needs no library. Only the confirming build keeps the handler, for its report:
//
//   call void @__ubsan_handle_add_overflow(...)   becomes   call void asm "ud2", ""()
//
// The call of a tolerated check is dropped, so the run goes on as it does after UBSan's report. So
// is that of a check which OSS-Fuzz silences.
#include "passes.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/Path.h>

using namespace llvm;

namespace leofuzz {

// The others are called on a suspicion, and decide for themselves.
static bool alwaysReports(const Function &function) {
  return hasPrefix(function, {"__ubsan_handle_"}) &&
         !hasPrefix(function, {"__ubsan_handle_dynamic_type_cache_miss",
                               "__ubsan_handle_function_type_mismatch_v1"});
}

// Their library cannot be linked beside AddressSanitizer's.
static bool isMinimal(const Function &function) {
  return alwaysReports(function) && function.getName().contains("_minimal");
}

static void trapCallsOf(Module &module, bool (*isChosen)(const Function &)) {
  auto *type = FunctionType::get(Type::getVoidTy(module.getContext()), false);
  for (Function &handler : module)
    if (handler.isDeclaration() && isChosen(handler))
      for (User *user : make_early_inc_range(handler.users()))
        if (auto *call = dyn_cast<CallInst>(user); call && call->use_empty()) {
          // Unlike llvm.trap, assembly is never merged with its twin on another line.
          IRBuilder<>(call).CreateCall(InlineAsm::get(type, "ud2", "", true));
          call->eraseFromParent();
        }
}

// A handler's data starts with { { file, line, column }, type, ... }.
static const Constant *dataField(const CallInst &call, unsigned field) {
  const Value *first = call.arg_empty() ? &call : call.getArgOperand(0)->stripPointerCasts();
  const auto *data = dyn_cast<GlobalVariable>(first);
  return data && data->hasInitializer() ? data->getInitializer()->getAggregateElement(field)
                                        : nullptr;
}

// As the report would have it.
static std::string placeOf(const CallInst &call) {
  const Constant *place = dataField(call, 0);
  StringRef file;
  if (!place || !isa<ConstantStruct>(place) || place->getNumOperands() != 3 ||
      !getConstantStringInfo(place->getOperand(0), file))
    return "";
  std::string text = sys::path::filename(file).str();
  for (const Value *part : drop_begin(place->operand_values()))
    if (const auto *number = dyn_cast<ConstantInt>(part))
      text += ":" + std::to_string(number->getZExtValue());
  return text;
}

void dropToleratedChecks(Module &module, StringRef tolerated) {
  SmallVector<StringRef> places;
  SplitString(tolerated, places, "\n");
  for (Function &handler : module)
    if (handler.isDeclaration() && hasPrefix(handler, {"__ubsan_handle_"}))
      for (User *user : make_early_inc_range(handler.users()))
        if (auto *call = dyn_cast<CallInst>(user); call && !call->doesNotReturn())
          if (is_contained(places, placeOf(*call)))
            call->eraseFromParent();
}

// An integer's type is described as { kind, 2 * log2(bits) + is signed, name }.
static bool isOfUnsignedType(const CallInst &call) {
  const Constant *field = dataField(call, 1);
  const auto *type = field ? dyn_cast<GlobalVariable>(field->stripPointerCasts()) : nullptr;
  const auto *details =
      type && type->hasInitializer()
          ? dyn_cast_or_null<ConstantInt>(type->getInitializer()->getAggregateElement(1))
          : nullptr;
  return details && details->getZExtValue() % 2 == 0;
}

// Its branch goes too, or the solver would have to keep each step of a hash overflowing as it did.
static void dropCheck(CallInst &call) {
  BasicBlock *handler = call.getParent();
  call.eraseFromParent();
  BasicBlock *before = handler->getSinglePredecessor(), *after = handler->getSingleSuccessor();
  auto *branch = before ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
  if (branch && branch->isConditional() && after && after->phis().empty() &&
      is_contained(successors(before), after) &&
      none_of(*handler, [](const Instruction &each) { return each.mayHaveSideEffects(); }))
    branch->setCondition(
        ConstantInt::getBool(after->getContext(), branch->getSuccessor(0) == after));
}

// As silence_unsigned_overflow does. The handlers of fatal checks end in _abort.
void dropSilentChecks(Module &module) {
  for (const std::string operation : {"add", "sub", "mul", "negate"})
    if (Function *handler = module.getFunction("__ubsan_handle_" + operation + "_overflow"))
      for (User *user : make_early_inc_range(handler->users()))
        if (auto *call = dyn_cast<CallInst>(user); call && isOfUnsignedType(*call))
          dropCheck(*call);
}

// silence_unsigned_overflow takes the report from a fatal check of -x, but not from one of 0 - x.
void reportFatalNegations(Module &module) {
  Function *handler = module.getFunction("__ubsan_handle_negate_overflow_abort");
  if (!handler)
    return;
  for (User *user : make_early_inc_range(handler->users())) {
    auto *call = dyn_cast<CallInst>(user);
    if (!call || !isOfUnsignedType(*call))
      continue;
    Value *data = call->getArgOperand(0), *number = call->getArgOperand(1);
    if (isa<PtrToIntInst>(number)) // one of over 64 bits
      continue;
    IRBuilder<> builder(call);
    builder.CreateCall(module.getOrInsertFunction("__ubsan_handle_sub_overflow_abort",
                                                  builder.getVoidTy(), data->getType(),
                                                  number->getType(), number->getType()),
                       {data, builder.getInt64(0), number});
    call->eraseFromParent();
  }
}

void trapFailedChecks(Module &module) { trapCallsOf(module, alwaysReports); }

void stubAbsentSanitizers(Module &module, bool hasAddressSanitizer) {
  trapCallsOf(module, isMinimal);
  auto isAbsent = [&](const GlobalValue &symbol) {
    return symbol.isDeclaration() && !symbol.hasExternalWeakLinkage() &&
           (hasPrefix(symbol, {"__msan_", "__tsan_"}) ||
            (!hasAddressSanitizer &&
             hasPrefix(symbol, {"__asan_", "__lsan_", "__ubsan_", "__sanitizer_"})));
  };
  for (Function &function : module) {
    if (!isAbsent(function))
      continue;
    function.setLinkage(GlobalValue::InternalLinkage);
    function.setSubprogram(nullptr);
    IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", &function));
    Type *result = function.getReturnType();
    builder.CreateRet(result->isVoidTy() ? nullptr : Constant::getNullValue(result));
  }
  for (GlobalVariable &global : module.globals()) {
    if (!isAbsent(global))
      continue;
    global.setLinkage(GlobalValue::InternalLinkage);
    global.setInitializer(Constant::getNullValue(global.getValueType()));
  }
}

} // namespace leofuzz
