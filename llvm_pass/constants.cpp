#include "constants.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace leofuzz {

const ByteComparison *byteComparisonOf(const CallBase &call) {
  static const ByteComparison known[] = {
      {"memcmp", 0, 1, 2, false},     {"bcmp", 0, 1, 2, false},       {"memmem", 0, 2, 3, false},
      {"strcmp", 0, 1, {}, true},     {"strcasecmp", 0, 1, {}, true}, {"strcoll", 0, 1, {}, true},
      {"strncmp", 0, 1, 2, true},     {"strncasecmp", 0, 1, 2, true}, {"strstr", 0, 1, {}, true},
      {"strcasestr", 0, 1, {}, true},
  };
  const Function *callee = directCallee(call);
  if (!callee)
    return nullptr;
  auto typeOf = [&](unsigned index) {
    return index < call.arg_size() ? call.getArgOperand(index)->getType()
                                   : Type::getVoidTy(call.getContext());
  };
  for (const ByteComparison &entry : known)
    if (entry.name == callee->getName() && typeOf(entry.left)->isPointerTy() &&
        typeOf(entry.right)->isPointerTy() &&
        (!entry.length || typeOf(*entry.length)->isIntegerTy()))
      return &entry;
  return nullptr;
}

static void addInteger(std::set<std::string> &tokens, const Value *value) {
  const auto *constant = dyn_cast<ConstantInt>(value);
  if (!constant || constant->getBitWidth() > 64)
    return;
  // Mutation finds a single byte, or a small negative number, without help.
  if (constant->getSExtValue() >= -128 && constant->getSExtValue() <= 255)
    return;
  const uint64_t number = constant->getZExtValue();
  size_t width = 2;
  while (width < 8 && number >> (8 * width))
    width *= 2;
  tokens.emplace(reinterpret_cast<const char *>(&number), width);
}

// C++ compares strings in functions of its own: operator==, compare, find, starts_with.
static bool comparesStrings(const CallBase &call) {
  const Function *callee = directCallee(call);
  if (!callee)
    return false;
  const StringRef name = callee->getName();
  return hasPrefix(*callee, {"_ZSteq", "_ZStne", "_ZNSt3__1eq", "_ZNSt3__1ne"}) ||
         any_of(ArrayRef<StringRef>({"cmp", "compare", "4find", "5rfind", "s_with"}),
                [&](StringRef part) { return name.contains(part); });
}

static void addStrings(std::set<std::string> &tokens, const CallBase &call) {
  constexpr size_t longestToken = 64;
  if (!byteComparisonOf(call) && !comparesStrings(call))
    return;
  for (const Use &argument : call.args()) {
    StringRef text;
    if (argument->getType()->isPointerTy() && getConstantStringInfo(argument.get(), text) &&
        text.size() >= 2)
      tokens.emplace(text.take_front(longestToken));
  }
}

// Keywords are often looked up in a table, by a hash or a search that no comparison log follows.
static void addKeywords(std::set<std::string> &tokens, const Constant &table) {
  constexpr size_t longestKeyword = 24;
  for (const Use &use : table.operands()) {
    const auto *entry = cast<Constant>(use.get());
    StringRef text;
    if (isa<ConstantAggregate>(entry))
      addKeywords(tokens, *entry);
    else if (entry->getType()->isPointerTy() && getConstantStringInfo(entry, text) &&
             text.size() >= 2 && text.size() <= longestKeyword && !text.contains(' '))
      tokens.emplace(text);
  }
}

std::set<std::string> comparedConstants(const Module &module) {
  std::set<std::string> tokens;
  for (const GlobalVariable &global : module.globals())
    if (global.hasInitializer() && isa<ConstantAggregate>(global.getInitializer()) &&
        global.getName().find("_ZTI") != 0) // type_info holds a mangled name
      addKeywords(tokens, *global.getInitializer());
  for (const Function &function : module)
    for (const Instruction &instruction : instructions(function)) {
      if (isa<ICmpInst>(instruction))
        for (const Use &operand : instruction.operands())
          addInteger(tokens, operand.get());
      else if (const auto *choice = dyn_cast<SwitchInst>(&instruction))
        for (const auto &arm : choice->cases())
          addInteger(tokens, arm.getCaseValue());
      else if (const auto *call = dyn_cast<CallBase>(&instruction))
        addStrings(tokens, *call);
    }
  return tokens;
}

} // namespace leofuzz
