// Hands the program's constructors and destructors to the runtime, which calls them in every run.
//
// The process is snapshotted and forked before any of the program's code has run, so a constructor
// may start threads, open files or crash like any other code.
#include "passes.h"

using namespace llvm;

namespace leofuzz {

// Defines `void name(int argc, char **argv, char **envp)`: glibc gives constructors these too.
static void defineCaller(Module &module, StringRef name, ArrayRef<Function *> callees) {
  IRBuilder<> builder(module.getContext());
  Type *pointer = bytePointerType(module.getContext());
  auto *type =
      FunctionType::get(builder.getVoidTy(), {builder.getInt32Ty(), pointer, pointer}, false);
  Function *caller = Function::Create(type, GlobalValue::ExternalLinkage, name, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", caller));
  for (Function *callee : callees)
    builder.CreateCall(type, builder.CreatePointerCast(callee, caller->getType()),
                       {caller->getArg(0), caller->getArg(1), caller->getArg(2)});
  builder.CreateRetVoid();
}

static std::vector<Function *> takeStructors(Module &module, StringRef name) {
  std::vector<Function *> functions = structors(module, name);
  if (GlobalVariable *list = module.getNamedGlobal(name))
    list->eraseFromParent();
  return functions;
}

void deferConstructors(Module &module) {
  defineCaller(module, "leofuzz_constructors", takeStructors(module, "llvm.global_ctors"));
  std::vector<Function *> destructors = takeStructors(module, "llvm.global_dtors");
  std::reverse(destructors.begin(), destructors.end());
  defineCaller(module, "leofuzz_destructors", destructors);
}

} // namespace leofuzz
