// Makes plain `clang -g -c -emit-llvm` output fit for the sanitizer and the optimiser.
#include "passes.h"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace leofuzz {

// -fsanitize=address checks only functions with this attribute, which the front end would set.
void allowSanitizer(Module &module) {
  for (Function &function : module)
    if (canInstrument(function) &&
        !function.hasFnAttribute(Attribute::DisableSanitizerInstrumentation))
      function.addFnAttr(Attribute::SanitizeAddress);
  // It also leaves out the globals that -fcommon lets the linker merge. That is done by now.
  for (GlobalVariable &global : module.globals())
    if (global.hasCommonLinkage())
      global.setLinkage(GlobalValue::ExternalLinkage);
}

// The sanitizer follows them to say where a block was allocated and freed.
void keepFramePointers(Module &module) {
  for (Function &function : module)
    if (canInstrument(function))
      function.addFnAttr("frame-pointer", "all");
}

// As -fwrapv does. Otherwise `if (n + 100 < n)` is false, and a target behind it is deleted.
static void letOverflowWrap(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    const auto *address = dyn_cast<GetElementPtrInst>(&instruction);
    if (isa<OverflowingBinaryOperator>(instruction) ||
        (address && !address->hasAllConstantIndices()))
      instruction.dropPoisonGeneratingFlags();
  }
}

static void keepCallsApart(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction))
      if (!isa<IntrinsicInst>(call) || isa<MemIntrinsic>(call))
        call->addFnAttr(Attribute::NoMerge);
}

void allowOptimiser(Module &module) {
  for (Function &function : module) {
    if (!canInstrument(function))
      continue;
    if (function.hasOptNone() && function.hasFnAttribute(dormantAttribute))
      continue;
    if (function.hasOptNone()) { // -O0 sets both
      function.removeFnAttr(Attribute::OptimizeNone);
      function.removeFnAttr(Attribute::NoInline);
    }
    // Branches stay branches, so that passing half of a condition is new coverage.
    function.addFnAttr(Attribute::OptForFuzzing);
    // The runtime tells crashes apart by their callers.
    function.addFnAttr("disable-tail-calls", "true");
    keepCallsApart(function);
    // A path that uses a null pointer crashes, instead of being taken for impossible.
    function.addFnAttr(Attribute::NullPointerIsValid);
    letOverflowWrap(function);
  }
}

} // namespace leofuzz
