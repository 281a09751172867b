// Deals with the calls that a project's own -fsanitize= flags have left in its bitcode.
//
// A failed undefined-behaviour check becomes an illegal instruction, which ends a run cheaply and
// needs no library. Only the confirming build keeps the handler, for its report:
//
//   call void @__ubsan_handle_add_overflow(...)   becomes   call void asm "ud2", ""()
//
// The call of a tolerated check is dropped, so the run goes on as it does after UBSan's report.
#include "passes.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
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

// As the report would have it. A handler's data starts with { { file, line, column }, ... }.
static std::string placeOf(const CallInst &call) {
  const Value *first = call.arg_empty() ? &call : call.getArgOperand(0)->stripPointerCasts();
  const auto *data = dyn_cast<GlobalVariable>(first);
  const Constant *place =
      data && data->hasInitializer() ? data->getInitializer()->getAggregateElement(0U) : nullptr;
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
