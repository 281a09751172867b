// A plugin of its own for leofuzz-cc, which needs it only for a link with --wrap.
//
// LEOFUZZ_REDIRECTS has a line for each pair, `old new`. They are applied in that order.
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include <cstdlib>

using namespace llvm;

namespace {

// As in the linker, a module that defines the function goes on calling its own.
void redirect(Module &module, StringRef oldName, StringRef newName) {
  Function *old = module.getFunction(oldName);
  if (!old || !old->isDeclaration())
    return;
  if (GlobalValue *existing = module.getNamedValue(newName)) {
    old->replaceAllUsesWith(ConstantExpr::getPointerCast(existing, old->getType()));
    old->eraseFromParent();
  } else {
    old->setName(newName);
  }
}

struct RedirectPass : PassInfoMixin<RedirectPass> {
  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    const char *pairs = std::getenv("LEOFUZZ_REDIRECTS");
    for (const StringRef line : split(StringRef(pairs ? pairs : ""), '\n')) {
      const auto [oldName, newName] = line.split(' ');
      redirect(module, oldName, newName);
    }
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

void registerPass(PassBuilder &builder) {
  builder.registerPipelineParsingCallback([](StringRef name, ModulePassManager &passes, auto) {
    if (name == "leofuzz-redirect")
      passes.addPass(RedirectPass());
    return name == "leofuzz-redirect";
  });
}

} // namespace

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "leofuzz-redirect", "1", registerPass};
}
