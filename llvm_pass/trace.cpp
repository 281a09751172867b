// The job `trace`: makes the program record how its values and branches depend on its input.
#include "passes.h"
#include "trace_runtime.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace leofuzz {

// A variable in a register needs no shadow memory. This changes no block.
static void promoteVariables(Function &function) {
  if (function.callsFunctionThatReturnsTwice())
    return;
  std::vector<AllocaInst *> variables;
  for (Instruction &instruction : function.getEntryBlock())
    if (auto *variable = dyn_cast<AllocaInst>(&instruction))
      if (variable->isStaticAlloca() && isAllocaPromotable(variable))
        variables.push_back(variable);
  DominatorTree dominators(function);
  PromoteMemToReg(variables, dominators);
}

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

void insertTracing(const ProgramIndex &index) {
  TraceRuntime runtime(index);
  runtime.defineGlobalsTable();
  for (Function *function : index.functions)
    if (function->hasAvailableExternallyLinkage())
      settleInlineCopy(*function);
  for (Function *function : index.functions) {
    if (!canInstrument(*function))
      continue;
    promoteVariables(*function);
    callForTransfers(*function);
    traceFunction(runtime, *function);
  }
  runtime.defineSitesTable();
}

} // namespace leofuzz
