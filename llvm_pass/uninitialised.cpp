// Readies a program for MemorySanitizer, which by itself takes all that a library has written for
// uninitialised. afl_core/uninitialised/libraries.c has the functions that are called:
//
//   %mark = call i64 @leofuzz_function_entered()
//   call void @leofuzz_local(ptr %buffer, i64 64)
//   call void @leofuzz_before_call(ptr @inflate)
//   call i32 @inflate(...)
//   call void @leofuzz_after_call()
//   call void @leofuzz_function_left(i64 %mark)
//
// A constructor calls @leofuzz_global for each global variable that a library could write.
#include "added_checks.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace leofuzz {
namespace {

constexpr char ownSection[] = "leofuzz_text";

bool isAmong(const Function &function, StringRef names) {
  SmallVector<StringRef, 64> each;
  SplitString(names, each);
  return is_contained(each, function.getName());
}

bool makesFreshBlock(const Function &function) {
  return hasPrefix(function, {"_Znw", "_Zna"}) ||
         isAmong(function, "malloc realloc reallocarray aligned_alloc memalign posix_memalign");
}

// The sanitizer checks their arguments and knows what they write, or they write nothing of ours.
bool isKnownToSanitizer(const Function &function) {
  return function.isIntrinsic() || function.doesNotAccessMemory() ||
         hasPrefix(function, {"_Zdl", "_Zda", "__ctype_", "__ubsan_"}) ||
         isAmong(function, "calloc free memcpy memmove memset memcmp bcmp memchr memrchr strlen "
                           "strnlen strcmp strncmp strcasecmp strncasecmp strchr strrchr strstr "
                           "strcpy strncpy strcat strncat strdup strspn strcspn strpbrk tolower "
                           "toupper read write fread fwrite fgets fputs puts getc fgetc getchar "
                           "ungetc putc fputc putchar feof ferror fseek ftell printf fprintf "
                           "sprintf snprintf vsnprintf vfprintf");
}

// The sanitizer checks the operands of assembly.
void requireInitialised(Value *value, Instruction &before, const DebugLoc &place) {
  Type *type = value->getType();
  if (isa<Constant>(value) || !(fitsRegister(type) || type->isFloatTy() || type->isDoubleTy()))
    return;
  IRBuilder<> builder(&before);
  builder.SetCurrentDebugLocation(place);
  auto *signature = FunctionType::get(builder.getVoidTy(), {type}, false);
  builder.CreateCall(InlineAsm::get(signature, "", "r", true), {value});
}

// The sanitizer waits until such a value decides something, which may be on another line.
void checkUses(Instruction &instruction) {
  const DebugLoc &place = instruction.getDebugLoc();
  if (auto *load = dyn_cast<LoadInst>(&instruction)) {
    const auto *local = dyn_cast<AllocaInst>(load->getPointerOperand());
    if (local && local->getAllocatedType() == load->getType())
      requireInitialised(load, *load->getNextNode(), place);
  } else if (auto *call = dyn_cast<CallBase>(&instruction)) {
    for (unsigned index = 0; index < call->arg_size(); ++index)
      if (call->paramHasAttr(index, Attribute::NoUndef))
        requireInitialised(call->getArgOperand(index), *call, place);
  } else if (isa<ReturnInst>(instruction) && instruction.getNumOperands() == 1 &&
             instruction.getFunction()->hasRetAttribute(Attribute::NoUndef) &&
             !instruction.getParent()->getTerminatingMustTailCall()) {
    requireInitialised(instruction.getOperand(0), instruction, place);
  }
}

// Otherwise a bad argument is reported at the call, and counts as initialised in the callee.
template <typename Signature> void passValuesUnchecked(Signature &signature) {
  signature.removeRetAttr(Attribute::NoUndef);
  for (unsigned index = 0; index < signature.arg_size(); ++index)
    signature.removeParamAttr(index, Attribute::NoUndef);
}

class LibraryCalls {
public:
  explicit LibraryCalls(Function &instrumented)
      : function(instrumented), layout(instrumented.getParent()->getDataLayout()),
        word(Type::getInt64Ty(instrumented.getContext())) {}

  void mark() {
    const auto code = to_vector<64>(make_pointer_range(instructions(function)));
    Instruction *start = firstCodePoint(function.getEntryBlock());
    Value *entered = hook(*start, "function_entered", {}, word);
    for (Argument &argument : function.args())
      if (argument.hasByValAttr())
        hook(*start, "local", {&argument, sizeOf(argument.getParamByValType())});
    for (Instruction *each : code) {
      if (auto *local = dyn_cast<AllocaInst>(each))
        markLocal(*local, *start);
      else if (auto *call = dyn_cast<CallBase>(each))
        markCall(*call);
      else if (isa<LandingPadInst>(each))
        hook(*each->getNextNode(), "after_call", {});
      else if (isa<ReturnInst>(each) && !each->getParent()->getTerminatingMustTailCall())
        hook(*each, "function_left", {entered});
    }
  }

private:
  Value *hook(Instruction &before, StringRef name, ArrayRef<Value *> values,
              Type *result = nullptr) {
    IRBuilder<> builder(&before);
    SmallVector<Value *, 2> arguments;
    for (Value *value : values)
      arguments.push_back(value->getType()->isPointerTy() ? builder.CreatePtrToInt(value, word)
                                                          : value);
    const SmallVector<Type *, 2> types(values.size(), word);
    auto *type = FunctionType::get(result ? result : builder.getVoidTy(), types, false);
    return builder.CreateCall(
        function.getParent()->getOrInsertFunction(("leofuzz_" + name).str(), type), arguments);
  }

  Value *sizeOf(Type *type) const { return ConstantInt::get(word, layout.getTypeAllocSize(type)); }

  void markLocal(AllocaInst &local, Instruction &start) {
    if (local.isStaticAlloca() && isAllocaPromotable(&local))
      return;
    const bool isFirst = local.getParent() == start.getParent() && local.comesBefore(&start);
    Instruction &point = isFirst ? start : *local.getNextNode();
    IRBuilder<> builder(&point);
    Value *count = builder.CreateZExtOrTrunc(local.getArraySize(), word);
    hook(point, "local", {&local, builder.CreateMul(count, sizeOf(local.getAllocatedType()))});
  }

  void markCall(CallBase &call) {
    const Function *callee = directCallee(call);
    const bool isLibrary = callee && callee->isDeclaration();
    if (!isLibrary)
      passValuesUnchecked(call);
    if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
      if (assembly->getAsmString().empty())
        return;
      hook(call, "before_call", {ConstantInt::get(word, 0)});
    } else if (isLibrary && makesFreshBlock(*callee)) {
      hook(call, "before_allocation", {});
    } else if (!callee || (isLibrary ? !isKnownToSanitizer(*callee) : callee->isInterposable())) {
      hook(call, "before_call", {call.getCalledOperand()});
    } else if (call.getIntrinsicID() != Intrinsic::stackrestore) {
      return;
    }
    if (call.isTerminator())
      hook(*firstCodePoint(*call.getSuccessor(0)), "after_call", {});
    else if (!call.isMustTailCall())
      hook(*call.getNextNode(), "after_call", {});
  }

  Function &function;
  const DataLayout &layout;
  Type *word;
};

// By its name or through its address. It may be the library's own.
bool libraryMayWrite(const GlobalVariable &global) {
  const auto isPlainAccess = [](const Use &use) {
    return isa<LoadInst>(use.getUser()) ||
           (isa<StoreInst>(use.getUser()) &&
            use.getOperandNo() == StoreInst::getPointerOperandIndex());
  };
  return !global.isConstant() && !global.use_empty() && global.getValueType()->isSized() &&
         !(global.hasLocalLinkage() && all_of(global.uses(), isPlainAccess));
}

// Code and not a table, since a thread-local variable's address is no constant.
void listGlobals(Module &module) {
  IRBuilder<> builder(module.getContext());
  Type *word = builder.getInt64Ty(), *none = builder.getVoidTy();
  Function *constructor = Function::Create(
      FunctionType::get(none, false), GlobalValue::InternalLinkage, "leofuzz_list_globals", module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", constructor));
  for (GlobalVariable &global : module.globals()) {
    if (!libraryMayWrite(global))
      continue;
    const uint64_t size = module.getDataLayout().getTypeAllocSize(global.getValueType());
    builder.CreateCall(module.getOrInsertFunction("leofuzz_global", none, word, word),
                       {builder.Insert(new PtrToIntInst(&global, word)), builder.getInt64(size)});
  }
  builder.CreateRetVoid();
  appendToGlobalCtors(module, constructor, /*Priority=*/0);
}

} // namespace

void allowMemorySanitizer(Module &module, const AddedChecks &checks) {
  std::vector<Function *> own;
  std::vector<Instruction *> named;
  for (Function &function : module) {
    if (!canInstrument(function))
      continue;
    own.push_back(&function);
    for (Instruction &instruction : instructions(function))
      if (checks.covers("use", instruction))
        named.push_back(&instruction);
  }
  for (Instruction *instruction : named)
    checkUses(*instruction);
  for (Function *function : own) {
    function->removeFnAttr(Attribute::SanitizeAddress);
    function->removeFnAttr(Attribute::DisableSanitizerInstrumentation);
    function->addFnAttr(Attribute::SanitizeMemory);
    if (!function->hasSection())
      function->setSection(ownSection);
    passValuesUnchecked(*function);
    if (!isCoroutine(*function)) // its locals outlive its frame
      LibraryCalls(*function).mark();
  }
  listGlobals(module);
}

} // namespace leofuzz
