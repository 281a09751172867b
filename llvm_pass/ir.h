// Small IR helpers, and the differences between LLVM versions.
#ifndef LEOFUZZ_IR_H
#define LEOFUZZ_IR_H

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/JSON.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <vector>

namespace leofuzz {

// On functions that are not worth optimising.
inline constexpr char dormantAttribute[] = "leofuzz-dormant";

// On what another unit of the program defines, as against a library.
inline constexpr char ownAttribute[] = "leofuzz-own";

inline constexpr char probePrefix[] = "leofuzz_probe.";
inline constexpr char watchPrefix[] = "leofuzz_watch_";

inline bool isWatch(const llvm::Function &function) {
  return function.getName().find(watchPrefix) == 0;
}

inline llvm::PointerType *bytePointerType(llvm::LLVMContext &context) {
#if LLVM_VERSION_MAJOR < 17
  return llvm::Type::getInt8PtrTy(context);
#else
  return llvm::PointerType::getUnqual(context);
#endif
}

inline bool hasPrefix(const llvm::GlobalValue &symbol,
                      std::initializer_list<llvm::StringRef> prefixes) {
  return llvm::any_of(prefixes,
                      [&](llvm::StringRef prefix) { return symbol.getName().find(prefix) == 0; });
}

inline std::string validText(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

// The debug information's records of a local variable.
inline auto declarationsOf(const llvm::Value &variable) {
  auto *address = const_cast<llvm::Value *>(&variable);
#if LLVM_VERSION_MAJOR >= 19
  return llvm::findDVRDeclares(address);
#elif LLVM_VERSION_MAJOR == 18
  return llvm::findDbgDeclares(address);
#else
  return llvm::FindDbgDeclareUses(address);
#endif
}

// The function that a call names, through casts and aliases; null for an indirect call.
inline llvm::Function *directCallee(const llvm::CallBase &call) {
  const llvm::Value *callee = call.getCalledOperand()->stripPointerCastsAndAliases();
  return const_cast<llvm::Function *>(llvm::dyn_cast<llvm::Function>(callee));
}

inline bool canInstrument(const llvm::Function &function) {
  return !function.isDeclaration() && !function.hasFnAttribute(llvm::Attribute::Naked);
}

// Code goes after a block's phis and allocas, which the optimiser expects to come first.
inline llvm::Instruction *firstCodePoint(llvm::BasicBlock &block) {
  auto point = block.getFirstInsertionPt();
  while (llvm::isa<llvm::AllocaInst>(*point))
    ++point;
  return &*point;
}

inline bool isCoroutine(const llvm::Function &function) {
#if LLVM_VERSION_MAJOR < 15
  return function.hasFnAttribute("coroutine.presplit");
#else
  return function.isPresplitCoroutine();
#endif
}

inline bool fitsRegister(const llvm::Type *type) {
  return type->isPointerTy() || type->isIntegerTy(8) || type->isIntegerTy(16) ||
         type->isIntegerTy(32) || type->isIntegerTy(64);
}

// The optimiser then knows nothing of what the library's function does, `new` included.
inline void forgetBuiltin(llvm::CallBase &call) {
  call.removeFnAttr(llvm::Attribute::Builtin);
  call.addFnAttr(llvm::Attribute::NoBuiltin);
}

// Puts plain local variables into registers. This changes no block.
inline void promoteVariables(llvm::Function &function) {
  if (function.callsFunctionThatReturnsTwice())
    return;
  std::vector<llvm::AllocaInst *> variables;
  for (llvm::Instruction &instruction : function.getEntryBlock())
    if (auto *variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      if (variable->isStaticAlloca() && llvm::isAllocaPromotable(variable))
        variables.push_back(variable);
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg(variables, dominators);
}

// Tells AddressSanitizer to leave one of our own accesses unchecked.
template <typename Access> Access *unchecked(Access *access) {
  access->setMetadata("nosanitize", llvm::MDNode::get(access->getContext(), {}));
  return access;
}

// The fuzzing executable is compiled whole, or in units, whose maps are laid out for the linker.
enum class Layout : uint8_t { Whole, Units };

inline llvm::GlobalVariable *declareBytes(llvm::Module &module, const llvm::Twine &name,
                                          size_t count) {
  auto *type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), count);
  auto *bytes = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name.str(), type));
  bytes->setVisibility(llvm::GlobalValue::HiddenVisibility);
  bytes->setAlignment(llvm::Align(1));
  return bytes;
}

// Defines a feedback map as `name`, and its length as `name_count`. The map fills whole pages,
// because the runtime lays memory that it shares with the engine over it.
inline llvm::GlobalVariable *defineMap(llvm::Module &module, llvm::StringRef name, size_t count) {
  constexpr uint64_t pageBytes = 4096;
  llvm::IRBuilder<> builder(module.getContext());
  auto define = [&](const llvm::Twine &symbol, llvm::Constant *value) {
    auto *global =
        llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(symbol.str(), value->getType()));
    global->setInitializer(value);
    global->setDSOLocal(true);
    return global;
  };
  define(name + "_count", builder.getInt32(count));
  auto *type = llvm::ArrayType::get(builder.getInt8Ty(), llvm::alignTo(count + 1, pageBytes));
  llvm::GlobalVariable *map = define(name, llvm::Constant::getNullValue(type));
  map->setAlignment(llvm::Align(pageBytes));
  return map;
}

inline llvm::Value *mapSlot(llvm::IRBuilder<> &builder, llvm::GlobalVariable *map, size_t slot) {
  return builder.CreateConstInBoundsGEP2_64(map->getValueType(), map, 0, slot);
}

// The functions in llvm.global_ctors or llvm.global_dtors, lowest priority number first.
inline std::vector<llvm::Function *> structors(const llvm::Module &module, llvm::StringRef name) {
  const llvm::GlobalVariable *list = module.getNamedGlobal(name);
  if (!list || !list->hasInitializer())
    return {};
  std::vector<std::pair<uint64_t, llvm::Function *>> entries;
  for (const llvm::Use &use : list->getInitializer()->operands()) {
    auto *entry = llvm::dyn_cast<llvm::ConstantStruct>(use.get());
    if (!entry)
      continue;
    if (auto *function = llvm::dyn_cast<llvm::Function>(entry->getOperand(1)->stripPointerCasts()))
      entries.emplace_back(llvm::cast<llvm::ConstantInt>(entry->getOperand(0))->getZExtValue(),
                           function);
  }
  llvm::stable_sort(entries, llvm::less_first());
  auto functions = llvm::make_second_range(entries);
  return {functions.begin(), functions.end()};
}

} // namespace leofuzz

#endif
