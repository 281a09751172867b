// Deals with the calls that a project's own -fsanitize= flags have left in its bitcode.
//
// A failed undefined-behaviour check becomes an illegal instruction, which ends a run cheaply and
// needs no library. Only the confirming build keeps the handler, for its report:
//
//   call void @__ubsan_handle_add_overflow(...)   becomes   call void asm "ud2", ""()
#include "passes.h"

#include <llvm/IR/InlineAsm.h>

using namespace llvm;

namespace leofuzz {

static bool hasPrefix(const GlobalValue &symbol, std::initializer_list<StringRef> prefixes) {
  return any_of(prefixes, [&](StringRef prefix) { return symbol.getName().find(prefix) == 0; });
}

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
