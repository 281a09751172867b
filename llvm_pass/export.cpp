// Writes the call graph and the CFGs as JSON, for leofuzz/_static/program.py.
//
//   optimised    whether any function was compiled with optimisation
//   files        [path]
//   subprograms  [[source name, demangled name]]
//   startup      [function] that the loader calls: constructors, destructors, resolvers
//   functions    [[symbol, entry block or -1, signature, whether its address is stored]]
//   blocks       [[function, [successor], [[file, line, subprogram]], [[callee, opaque arguments]],
//                  [signature of an indirect call], [function handed to outside code]]]
//   tokens       [hex]
//
// A block's lines are in order of first appearance, and end with the line of its branch.
#include "constants.h"
#include "passes.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/CFG.h>
#include <llvm/Support/JSON.h>

using namespace llvm;

namespace leofuzz {
namespace {

std::string validText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

// A letter per parameter. Pointee and return types are left out, since C code casts them freely.
template <typename Values> std::string signatureOf(const Values &values) {
  std::string signature;
  for (const Value *value : values) {
    const Type *type = value->getType();
    signature += type->isPointerTy() || type->isIntegerTy() ? 'w' : 'f';
  }
  return signature;
}

bool callsOutside(const CallBase &call) {
  const Function *callee = directCallee(call);
  return callee && callee->isDeclaration() && !callee->isIntrinsic();
}

// Whether an instruction gives its operands to code that has no bitcode.
bool handsOutside(const User &user) {
  if (const auto *call = dyn_cast<CallBase>(&user))
    return callsOutside(*call);
  const auto *store = dyn_cast<StoreInst>(&user);
  const auto *global =
      store ? dyn_cast<GlobalVariable>(getUnderlyingObject(store->getPointerOperand())) : nullptr;
  return global && global->isDeclaration();
}

// Whether a function's address goes anywhere but into a call of it, or straight to outside code.
bool isStored(const Value &address) {
  return any_of(address.uses(), [](const Use &use) {
    const User *user = use.getUser();
    if (const auto *global = dyn_cast<GlobalVariable>(user))
      return global->getName().find("llvm.") != 0;
    if (isa<BlockAddress>(user) || isa<Function>(user))
      return false;
    if (isa<Constant>(user))
      return isStored(*user);
    const auto *call = dyn_cast<CallBase>(user);
    return !(call && call->isCallee(&use)) && !handsOutside(*user);
  });
}

// Adds the functions that a constant names: through casts, aliases and aggregates.
void addFunctions(const Value &value, std::vector<const Function *> &functions) {
  if (const auto *function = dyn_cast<Function>(&value))
    functions.push_back(function);
  else if (isa<Constant>(value) && !isa<GlobalVariable>(value) && !isa<BlockAddress>(value))
    for (const Use &operand : cast<Constant>(value).operands())
      addFunctions(*operand, functions);
}

std::vector<const Function *> startupFunctions(const Module &module) {
  std::vector<const Function *> functions;
  append_range(functions, structors(module, "llvm.global_ctors"));
  append_range(functions, structors(module, "llvm.global_dtors"));
  for (const GlobalIFunc &indirect : module.ifuncs())
    addFunctions(*indirect.getResolver(), functions);
  for (const GlobalVariable &global : module.globals()) {
    const StringRef section = global.getSection();
    if (global.hasInitializer() &&
        (section.contains("init_array") || section.contains("fini_array")))
      addFunctions(*global.getInitializer(), functions);
  }
  return functions;
}

// A bit for each argument through which outside code might get hold of a stored function.
uint32_t opaqueArguments(const CallBase &call) {
  uint32_t mask = 0;
  for (const Use &argument : call.args()) {
    if (!argument->getType()->isPointerTy())
      continue;
    const Value *object = getUnderlyingObject(argument.get());
    StringRef text;
    if (!isa<Constant>(object) ||
        (isa<GlobalVariable>(object) && !getConstantStringInfo(argument.get(), text)))
      mask |= 1U << std::min(argument.getOperandNo(), 31U);
  }
  return mask;
}

json::Array blockLines(const ProgramIndex &index, const BasicBlock &block) {
  SmallVector<SourceLine, 8> lines;
  for (const Instruction &instruction : block) {
    const auto innermostFirst = index.linesOf(instruction);
    for (const SourceLine &line : reverse(innermostFirst))
      if (!is_contained(lines, line) || (instruction.isTerminator() && !(lines.back() == line)))
        lines.push_back(line);
  }
  json::Array result;
  for (const SourceLine &line : lines)
    result.push_back(json::Array{line.file, line.line, line.subprogram});
  return result;
}

json::Array describe(const ProgramIndex &index, const BasicBlock &block) {
  json::Array next, calls, indirect, handed;
  std::vector<const Function *> handedFunctions;
  for (const BasicBlock *successor : successors(&block))
    next.push_back(index.idOf(successor));
  for (const Instruction &instruction : block) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    const Function *callee = call ? directCallee(*call) : nullptr;
    if (callee && !callee->isIntrinsic())
      calls.push_back(json::Array{index.idOf(callee), opaqueArguments(*call)});
    else if (call && !callee && !call->isInlineAsm())
      indirect.push_back(signatureOf(call->args()));
    if (handsOutside(instruction))
      for (const Use &operand : call ? call->args() : instruction.operands())
        addFunctions(*operand, handedFunctions);
  }
  for (const Function *function : handedFunctions)
    handed.push_back(index.idOf(function));
  return json::Array{index.idOf(block.getParent()), std::move(next),
                     blockLines(index, block),      std::move(calls),
                     std::move(indirect),           std::move(handed)};
}

json::Array describe(const ProgramIndex &index, const Function &function) {
  const int64_t entry =
      function.isDeclaration() ? -1 : static_cast<int64_t>(index.idOf(&function.getEntryBlock()));
  return json::Array{validText(function.getName()), entry,
                     signatureOf(make_pointer_range(function.args())), isStored(function)};
}

json::Array describe(const DISubprogram &subprogram) {
  return json::Array{validText(subprogram.getName()),
                     validText(demangle(subprogram.getLinkageName().str()))};
}

} // namespace

void exportGraphs(const ProgramIndex &index, StringRef path) {
  std::error_code error;
  raw_fd_ostream file(path, error);
  if (error)
    report_fatal_error(Twine("cannot write ") + path + ": " + error.message(), false);
  json::OStream out(file);
  auto list = [&](StringRef key, const auto &items, auto convert) {
    out.attributeArray(key, [&] {
      for (const auto &item : items)
        out.value(convert(item));
    });
  };
  out.object([&] {
    out.attribute("optimised", any_of(index.subprograms,
                                      [](const auto *entry) { return entry->isOptimized(); }));
    list("files", index.files, validText);
    list("subprograms", index.subprograms, [](const auto *entry) { return describe(*entry); });
    list("startup", startupFunctions(index.module),
         [&](const Function *function) { return index.idOf(function); });
    list("functions", index.functions, [&](const auto *entry) { return describe(index, *entry); });
    list("blocks", index.blocks, [&](const auto *entry) { return describe(index, *entry); });
    list("tokens", comparedConstants(index.module), [](StringRef token) { return toHex(token); });
  });
}

} // namespace leofuzz
