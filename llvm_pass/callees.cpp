// A call through a bad pointer faults with no frame for the caller, and the sanitizer's report
// then names the wrong line or none. Reading the callee first moves the fault to the calling line:
//
//   call void %f()   gains   load volatile i8, ptr %f
#include "passes.h"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace leofuzz {

void touchIndirectCallees(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      auto *call = dyn_cast<CallBase>(&instruction);
      if (!call || !call->isIndirectCall())
        continue;
      IRBuilder<> builder(call);
      Value *code =
          builder.CreatePointerCast(call->getCalledOperand(), bytePointerType(module.getContext()));
      unchecked(builder.CreateLoad(builder.getInt8Ty(), code, /*isVolatile=*/true));
    }
}

} // namespace leofuzz
