// Sets aside a program's own malloc and its kin, so that it uses the heap that is checked.
//
// The sanitizer allocates as it starts, before instrumented code can run, and it would see no
// block's end in another heap. So each call goes to the C library's name, and the code is unused:
//
//   define ptr @malloc(i64)   becomes   declare ptr @malloc(i64)
//                                       define ptr @leofuzz.unused.malloc(i64)
#include "passes.h"

using namespace llvm;

namespace leofuzz {

static GlobalValue *exportedDefinition(Module &module, StringRef name) {
  GlobalValue *value = module.getNamedValue(name);
  const bool isOwn = value && !value->isDeclarationForLinker() && !value->hasLocalLinkage();
  return isOwn && value->getValueType()->isFunctionTy() ? value : nullptr;
}

static void setAside(GlobalValue &own, StringRef name) {
  Module &module = *own.getParent();
  own.setName("leofuzz.unused." + name);
  Function *checked = Function::Create(cast<FunctionType>(own.getValueType()),
                                       GlobalValue::ExternalLinkage, name, module);
  own.replaceAllUsesWith(checked);
  for (GlobalAlias &alias : module.aliases()) {
    if (alias.getAliaseeObject() != checked)
      continue;
    alias.replaceAllUsesWith(ConstantExpr::getPointerCast(checked, alias.getType()));
    alias.setAliasee(ConstantExpr::getPointerCast(&own, alias.getType())); // it needs a definition
  }
}

void setAsideOwnAllocator(Module &module) {
  static const StringRef names[] = {
      "malloc",        "calloc",         "realloc", "free",    "reallocarray",      "memalign",
      "aligned_alloc", "posix_memalign", "valloc",  "pvalloc", "malloc_usable_size"};
  if (!exportedDefinition(module, "malloc") && !exportedDefinition(module, "free"))
    return; // any others are built on the C library's
  for (const StringRef name : names)
    if (GlobalValue *own = exportedDefinition(module, name))
      setAside(*own, name);
}

} // namespace leofuzz
