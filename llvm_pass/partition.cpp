// Decides which unit each function goes into, and which are copied to their callers.
#include "units.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/xxhash.h>

using namespace llvm;

namespace leofuzz {

// In instructions that outlast optimising. LLVM inlines up to about 45, or 65 with `inline`.
constexpr uint64_t largestCopiedSize = 80;
// Starting the compiler costs as much as about 150 instructions do.
constexpr uint64_t leastUnitSize = 512, mostUsualUnits = 96;

static bool outlastsOptimising(const Instruction &instruction) {
  const auto *branch = dyn_cast<BranchInst>(&instruction);
  return !isa<AllocaInst, CastInst, DbgInfoIntrinsic, ReturnInst>(instruction) &&
         !isa_and_nonnull<AllocaInst>(getLoadStorePointerOperand(&instruction)) &&
         !instruction.isLifetimeStartOrEnd() && !(branch && branch->isUnconditional());
}

static bool hasComputedGoto(const Function &function) {
  return any_of(function, [](const BasicBlock &block) { return block.hasAddressTaken(); });
}

// It may not compile by itself.
static bool mustBeInlined(const Function &function) {
  return function.hasFnAttribute(Attribute::AlwaysInline);
}

static bool namesLocalSymbol(const InlineAsm &assembly, const Module &module) {
  SmallVector<StringRef> words;
  SplitString(assembly.getAsmString(), words, " \t\n,;:()[]{}+-*@$");
  return any_of(words, [&](StringRef word) {
    const GlobalValue *symbol = module.getNamedValue(word);
    return symbol && symbol->hasLocalLinkage();
  });
}

// Assembly may use local labels and symbols. libstdc++'s headers only leave a `.globl`.
static bool needsOneObject(const Module &module) {
  SmallVector<StringRef> statements;
  SplitString(module.getModuleInlineAsm(), statements, "\n;");
  if (!module.ifunc_empty() ||
      any_of(statements, [](StringRef each) { return each.trim().find(".globl") != 0; }))
    return true;
  for (const Function &function : module)
    for (const Instruction &instruction : instructions(function))
      if (const auto *call = dyn_cast<CallBase>(&instruction); call && call->isInlineAsm())
        if (namesLocalSymbol(*cast<InlineAsm>(call->getCalledOperand()), module))
          return true;
  return false;
}

Partition::Partition(const Module &module) {
  uint64_t total = 0;
  for (const Function &function : module)
    if (!function.isDeclaration())
      if (const uint64_t size = inlinedSize(function); !small.contains(&function))
        total += size;
  // A power of two, so that a patch seldom changes it.
  unitSize = std::max(leastUnitSize, PowerOf2Ceil(total / mostUsualUnits));
  worthwhile = total > 2 * leastUnitSize && !needsOneObject(module);
}

uint64_t Partition::inlinedSize(const Function &function) {
  if (const auto [known, isNew] = sizes.try_emplace(&function, 0); !isNew)
    return known->second; // in a recursion, it is not yet among the small ones
  uint64_t size = 0;
  const bool canCopy = !function.isInterposable() && !hasComputedGoto(function);
  for (const Instruction &instruction : instructions(function)) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    const Function *callee = call ? call->getCalledFunction() : nullptr;
    const uint64_t calleeSize = callee && !callee->isDeclaration() ? inlinedSize(*callee) : 0;
    size += small.contains(callee) ? calleeSize : outlastsOptimising(instruction);
  }
  if (canCopy && (size <= largestCopiedSize || mustBeInlined(function)))
    small.insert(&function);
  return sizes[&function] = size;
}

bool Partition::isCopied(const Function &function) const {
  return function.hasAvailableExternallyLinkage() ||
         (small.contains(&function) && !function.hasFnAttribute(Attribute::NoInline));
}

// Copies will do for a function that no other object can name, and whose address is not taken.
bool Partition::needsHome(const Function &function) const {
  if (function.isDeclarationForLinker())
    return false;
  return !isCopied(function) || !function.isDiscardableIfUnused() ||
         any_of(function.uses(), [&](const Use &use) {
           const auto *call = dyn_cast<CallBase>(use.getUser());
           return !call || !call->isCallee(&use) ||
                  (call->getFunction()->hasOptNone() && !mustBeInlined(function));
         });
}

// A unit ends where a function's name says, so that a patch moves no boundary far from it.
std::vector<Unit> Partition::units(Module &module) const {
  std::vector<Unit> all = {{dataUnit, {}}};
  DenseMap<const GlobalObject *, size_t> homes; // by default the data unit
  bool isOpen = false;
  for (Function &function : module) {
    if (!needsHome(function))
      continue;
    if (hasComputedGoto(function)) { // its table of labels is a variable
      all.front().members.push_back(&function);
      continue;
    }
    if (!function.hasName())
      function.setName("unnamed");
    const uint64_t hash = xxHash64(function.getName());
    const uint64_t size = sizes.lookup(&function) / (function.hasOptNone() ? 4 : 1);
    if (!isOpen || size > unitSize / 2)
      all.push_back({utohexstr(hash), {}});
    all.back().members.push_back(&function);
    homes[&function] = all.size() - 1;
    isOpen = size <= unitSize / 2 && hash % unitSize >= size;
  }
  for (GlobalVariable &variable : module.globals())
    if (!variable.isDeclarationForLinker())
      all.front().members.push_back(&variable);
  for (GlobalAlias &alias : module.aliases())
    all[homes.lookup(alias.getAliaseeObject())].members.push_back(&alias);
  return all;
}

} // namespace leofuzz
