// Writes the call graph and the CFGs as JSON, for leofuzz/_static/program.py.
//
//   optimised    whether the optimiser has run
//   files        [path]
//   subprograms  [[source name, demangled name, mangled name]]
//   functions    [[symbol, demangled name, entry block or -1, whether probes in it work]]
//   blocks       [[function, [successor], [[file, line, subprogram]], [callee]]]
//   calls        [[block, file, line, callee or -1 for a pointer]]
//   roots        [function] that may run before any other
//   groups       [[[calling block], [function]]], for calls through pointers and callbacks
//   late         [function] that outside code may call at any time once it has been given it
//   flow_steps   the work that finding those took
//   tokens       [hex]
//   words        [[[word, [block that it may lead to]]]], in groups: see words.cpp
//   samples      [text] in the program that looks like code
//
// Beforehand the file may list, one a line, the symbols that the program's libraries refer to,
// and those that it exports, as `export NAME` or `export *`.
// A block's lines are in order of first appearance, and end with the line of its branch.
#include "call_graph.h"
#include "constants.h"
#include "passes.h"
#include "words.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/CFG.h>
#include <llvm/Support/JSON.h>

#include <fstream>
#include <map>

using namespace llvm;

namespace leofuzz {
namespace {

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
  json::Array next, callees;
  for (const BasicBlock *successor : successors(&block))
    next.push_back(index.idOf(successor));
  for (const Instruction &instruction : block) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    const Function *callee = call ? directCallee(*call) : nullptr;
    if (callee && !callee->isIntrinsic())
      callees.push_back(index.idOf(callee));
  }
  return json::Array{index.idOf(block.getParent()), std::move(next), blockLines(index, block),
                     std::move(callees)};
}

json::Array describe(const ProgramIndex &index, const Function &function) {
  const int64_t entry =
      function.isDeclaration() ? -1 : static_cast<int64_t>(index.idOf(&function.getEntryBlock()));
  // A library's own copy runs in place of an available_externally body that is not inlined.
  return json::Array{validText(function.getName()), validText(demangle(function.getName().str())),
                     entry, canInstrument(function) && !function.hasAvailableExternallyLinkage()};
}

json::Array describe(const ProgramIndex &index, const WordGroup &group) {
  json::Array words;
  for (const auto &[word, blocks] : group) {
    json::Array ids;
    for (const BasicBlock *block : blocks)
      ids.push_back(index.idOf(block));
    words.push_back(json::Array{word, std::move(ids)});
  }
  return words;
}

void writeCalls(json::OStream &out, const ProgramIndex &index) {
  for (const BasicBlock *block : index.blocks)
    for (const Instruction &instruction : *block) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (!call || isa<IntrinsicInst>(call) || call->isInlineAsm())
        continue;
      const Function *callee = directCallee(*call);
      const int64_t number = callee ? static_cast<int64_t>(index.idOf(callee)) : -1;
      if (const auto lines = index.linesOf(instruction); !lines.empty())
        out.value(json::Array{index.idOf(block), lines.front().file, lines.front().line, number});
    }
}

using Ids = std::vector<unsigned>;

// Callers by their callees, since many calls have the same.
std::map<Ids, Ids> numberGroups(const ProgramIndex &index, const IndirectCalls &calls) {
  std::map<Ids, Ids> groups;
  for (const CalleeGroup &group : calls.groups) {
    Ids callees;
    for (const Function *callee : group.callees)
      callees.push_back(index.idOf(callee));
    llvm::sort(callees);
    Ids &callers = groups[callees];
    for (const BasicBlock *caller : group.callers)
      callers.push_back(index.idOf(caller));
  }
  groups.erase(Ids());
  return groups;
}

DynamicSymbols dynamicSymbols(StringRef path) {
  DynamicSymbols symbols;
  std::ifstream file(path.str());
  for (std::string line; std::getline(file, line);) {
    StringRef name = line;
    StringSet<> &names = name.consume_front("export ") ? symbols.exported : symbols.wanted;
    names.insert(name);
  }
  return symbols;
}

json::Array describe(const DISubprogram &subprogram) {
  return json::Array{validText(subprogram.getName()),
                     validText(demangle(subprogram.getLinkageName().str())),
                     validText(subprogram.getLinkageName())};
}

} // namespace

void exportGraphs(const ProgramIndex &index, StringRef path) {
  const IndirectCalls calls = findIndirectCalls(index.module, dynamicSymbols(path));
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
    out.attribute("optimised", wasOptimised(index.module));
    list("files", index.files, validText);
    list("subprograms", index.subprograms, [](const auto *entry) { return describe(*entry); });
    list("roots", calls.roots, [&](const Function *function) { return index.idOf(function); });
    list("groups", numberGroups(index, calls), [](const auto &group) {
      return json::Array{json::Array(group.second), json::Array(group.first)};
    });
    list("late", calls.lateCallbacks, [&](const Function *entry) { return index.idOf(entry); });
    out.attribute("flow_steps", static_cast<int64_t>(calls.flowSteps));
    list("functions", index.functions, [&](const auto *entry) { return describe(index, *entry); });
    list("blocks", index.blocks, [&](const auto *entry) { return describe(index, *entry); });
    out.attributeArray("calls", [&] { writeCalls(out, index); });
    list("tokens", comparedConstants(index.module), [](StringRef token) { return toHex(token); });
    list("words", wordGroups(index.module), [&](const auto &all) { return describe(index, all); });
    list("samples", embeddedSamples(index.module), validText);
  });
}

} // namespace leofuzz
