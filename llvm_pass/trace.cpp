// The job `trace`: makes the program record how its values and branches depend on its input.
#include "passes.h"
#include "trace_runtime.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace leofuzz {

// The runtime models these calls, where the code generator might expand an intrinsic in place:
//   call void @llvm.memcpy(ptr %to, ptr %from, i64 %n, i1 false)
//   becomes   call ptr @__memmove_chk(ptr %to, ptr %from, i64 %n, i64 -1)
static void callForTransfers(Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *transfer = dyn_cast<MemIntrinsic>(&instruction);
    if (!transfer || !tracedBits(transfer->getRawDest()->getType()) ||
        !tracedBits(transfer->getArgOperand(1)->getType()))
      continue;
    IRBuilder<> builder(transfer);
    Value *to = transfer->getRawDest(), *source = transfer->getArgOperand(1);
    const bool fills = !source->getType()->isPointerTy();
    if (fills)
      source = builder.CreateZExt(source, builder.getInt32Ty());
    Type *size = builder.getInt64Ty();
    auto *type =
        FunctionType::get(to->getType(), {to->getType(), source->getType(), size, size}, false);
    builder.CreateCall(
        function.getParent()->getOrInsertFunction(fills ? "__memset_chk" : "__memmove_chk", type),
        {to, source, builder.CreateZExt(transfer->getLength(), size),
         builder.getInt64(UINT64_MAX)});
    transfer->eraseFromParent();
  }
}

// A header's inline copy of a library function would go round the runtime's model of it.
static void settleInlineCopy(Function &function) {
  if (function.hasFnAttribute(Attribute::AlwaysInline))
    function.setLinkage(GlobalValue::InternalLinkage); // the library may lack it
  else
    function.deleteBody();
}

// libc++ has these inline, with a tag in their names, and its std::cin gives them each character
// through a virtual call. The runtime models them under their plain names.
static void useLibcxxModel(Function &function) {
  static const Regex modelled(
      "^(_ZNSt3__115basic_streambufIc.*(6sbumpc|5sgetc|6snextc)|"
      "_ZNKSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE5rfind)"
      "(B[a-z0-9]+)?(Ev|EPKcm)$");
  SmallVector<StringRef, 5> parts;
  if (!function.hasLinkOnceLinkage() || !modelled.match(function.getName(), &parts))
    return;
  const std::string name = (parts[1] + parts[4]).str();
  function.setName("replaced");
  function.setComdat(nullptr);
  function.setLinkage(GlobalValue::InternalLinkage);
  function.replaceAllUsesWith(
      function.getParent()->getOrInsertFunction(name, function.getFunctionType()).getCallee());
}

void insertTracing(const ProgramIndex &index) {
  TraceRuntime runtime(index);
  runtime.defineGlobalsTable();
  for (Function *function : index.functions)
    if (function->hasAvailableExternallyLinkage())
      settleInlineCopy(*function);
    else
      useLibcxxModel(*function);
  for (Function *function : index.functions) {
    if (!canInstrument(*function))
      continue;
    promoteVariables(*function); // a variable in a register needs no shadow memory
    callForTransfers(*function);
    traceFunction(runtime, *function);
  }
  runtime.defineSitesTable();
}

} // namespace leofuzz
