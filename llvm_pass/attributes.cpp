// Makes plain `clang -g -c -emit-llvm` output fit for the sanitizer and the optimiser.
#include "passes.h"

using namespace llvm;

namespace leofuzz {

// -fsanitize=address checks only functions with this attribute, which the front end would set.
void allowSanitizer(Module &module) {
  for (Function &function : module)
    if (canInstrument(function) &&
        !function.hasFnAttribute(Attribute::DisableSanitizerInstrumentation))
      function.addFnAttr(Attribute::SanitizeAddress);
}

void allowOptimiser(Module &module) {
  for (Function &function : module) {
    if (!canInstrument(function))
      continue;
    if (function.hasOptNone()) { // -O0 sets both
      function.removeFnAttr(Attribute::OptimizeNone);
      function.removeFnAttr(Attribute::NoInline);
    }
    // Branches stay branches, so that passing half of a condition is new coverage.
    function.addFnAttr(Attribute::OptForFuzzing);
    // The runtime tells crashes apart by their callers.
    function.addFnAttr("disable-tail-calls", "true");
  }
}

} // namespace leofuzz
