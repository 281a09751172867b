// A word leads to a block in one of these ways:
//
//   if (same(name, "word")) ...     the block that uses it, whatever compares it
//   define("word", function)        that function's entry
//   { "word", function }            likewise, from a table's row
//   { "word", NUMBER }              the arm `case NUMBER`, near the code that reads the table
#include "words.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include <set>

using namespace llvm;

namespace leofuzz {
namespace {

// Guesses.
constexpr size_t longestWord = 32, mostReaders = 64, callerLevels = 3;
constexpr size_t shortestSample = 200, longestSample = 1 << 16, bytesPerBracket = 40;

struct Row {
  SmallVector<StringRef, 2> words;
  SmallVector<const BasicBlock *, 2> entries;
  SmallVector<const ConstantInt *, 4> numbers;
};

StringRef textOf(const Value *value) {
  StringRef text;
  if (const auto *array = dyn_cast<ConstantDataArray>(value); array && array->isString())
    return array->getAsString().split('\0').first;
  return value->getType()->isPointerTy() && getConstantStringInfo(value, text) ? text : "";
}

// Empty if it is none. A parser generator's table has its keywords in quotes.
StringRef asWord(const Value *value) {
  StringRef text = textOf(value).trim(' ');
  if (text.size() > 2 && text.front() == text.back() && StringRef("\"'").contains(text[0]))
    text = text.drop_front().drop_back();
  const bool isWord = text.size() >= 2 && text.size() <= longestWord &&
                      all_of(text, [](char each) { return each != ' ' && isPrint(each); });
  const StringRef extension = text.rsplit('.').second; // of __FILE__
  const bool isSource = is_contained(ArrayRef<StringRef>({"c", "h", "cc", "cpp"}), extension);
  return isWord && !isSource ? text : "";
}

void addValue(Row &row, const Value *value) {
  const auto *function = dyn_cast<Function>(value->stripPointerCasts());
  if (function && !function->isDeclaration())
    row.entries.push_back(&function->getEntryBlock());
  else if (const auto *number = dyn_cast<ConstantInt>(value); number && number->getBitWidth() <= 64)
    row.numbers.push_back(number);
  else if (const StringRef word = asWord(value); !word.empty())
    row.words.push_back(word);
}

void addRow(WordGroup &group, const Row &row) {
  for (const StringRef word : row.words)
    group[word.str()].insert(row.entries.begin(), row.entries.end());
}

// An array's elements are rows of their own, and a structure's belong to `row`.
void readTable(std::vector<Row> &rows, Row &row, const Constant &part) {
  if (!isa<ConstantAggregate>(part)) {
    addValue(row, &part);
    return;
  }
  for (const Use &use : part.operands()) {
    Row own;
    readTable(rows, isa<ConstantArray>(part) ? own : row, *cast<Constant>(use.get()));
    if (own.words.empty())
      continue;
    if (own.numbers.empty()) // a list of names, in the order of an enumeration
      own.numbers.push_back(
          ConstantInt::get(Type::getInt32Ty(part.getContext()), use.getOperandNo()));
    rows.push_back(std::move(own));
  }
}

using Functions = SmallSetVector<const Function *, 8>;

void addUsers(Functions &found, const Value &value) {
  for (const User *user : value.users()) {
    if (found.size() >= mostReaders)
      return;
    if (const auto *instruction = dyn_cast<Instruction>(user))
      found.insert(instruction->getFunction());
    else if (isa<ConstantExpr>(user))
      addUsers(found, *user);
  }
}

// The functions that read a table, and their nearest callers.
Functions readersOf(const GlobalVariable &table) {
  Functions found;
  addUsers(found, table);
  for (size_t level = 0, next = 0; level < callerLevels; ++level)
    for (const size_t end = found.size(); next < end; ++next)
      addUsers(found, *found[next]);
  return found;
}

using Column = std::map<int64_t, std::vector<StringRef>>; // words by their number

std::vector<Column> columnsOf(ArrayRef<Row> rows) {
  constexpr size_t mostColumns = 8;
  std::vector<Column> columns(mostColumns);
  for (const Row &row : rows)
    for (size_t at = 0; at < std::min(row.numbers.size(), mostColumns); ++at)
      append_range(columns[at][row.numbers[at]->getSExtValue()], row.words);
  return columns;
}

// A switch is taken to be over the column that has most of its cases, if that is at least half of
// the cases or of the column.
void addArms(WordGroup &group, ArrayRef<Column> columns, const SwitchInst &choice) {
  if (choice.getCondition()->getType()->getIntegerBitWidth() > 64)
    return;
  const Column *best = nullptr;
  size_t most = 1;
  for (const Column &column : columns) {
    const size_t shared = count_if(choice.cases(), [&](const auto &arm) {
      return column.count(arm.getCaseValue()->getSExtValue());
    });
    if (shared > most && 2 * shared >= std::min<size_t>(choice.getNumCases(), column.size()))
      best = &column, most = shared;
  }
  if (!best)
    return;
  for (const auto &arm : choice.cases())
    if (const auto found = best->find(arm.getCaseValue()->getSExtValue()); found != best->end())
      for (const StringRef word : found->second)
        group[word.str()].insert(arm.getCaseSuccessor());
}

WordGroup wordsOf(const GlobalVariable &table) {
  std::vector<Row> rows;
  Row whole;
  readTable(rows, whole, *table.getInitializer());
  WordGroup group;
  addRow(group, whole);
  for (const Row &row : rows)
    addRow(group, row);
  if (rows.size() < 2)
    return group;
  const std::vector<Column> columns = columnsOf(rows);
  for (const Function *reader : readersOf(table))
    for (const BasicBlock &block : *reader)
      if (const auto *choice = dyn_cast<SwitchInst>(block.getTerminator()))
        addArms(group, columns, *choice);
  return group;
}

// What is printed, as a format or in a message, is no word of the input.
bool prints(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call)
    return false;
  const Function *callee = directCallee(*call);
  if (callee && callee->getName().contains("scanf"))
    return false;
  return call->getFunctionType()->isVarArg() || call->doesNotReturn();
}

WordGroup wordsOf(const Function &function) {
  WordGroup group;
  for (const Instruction &instruction : instructions(function)) {
    if (isa<LoadInst>(instruction) || isa<GetElementPtrInst>(instruction) || prints(instruction))
      continue;
    Row row;
    row.entries.push_back(instruction.getParent());
    const auto *call = dyn_cast<CallBase>(&instruction);
    for (const Use &operand : call ? call->args() : instruction.operands())
      if (isa<Constant>(operand.get()))
        addValue(row, operand.get());
    addRow(group, row);
  }
  group.erase(function.getName().str());
  return group;
}

} // namespace

std::vector<WordGroup> wordGroups(const Module &module) {
  std::vector<WordGroup> groups;
  auto keep = [&](WordGroup group) {
    if (!group.empty())
      groups.push_back(std::move(group));
  };
  for (const GlobalVariable &global : module.globals())
    if (global.hasInitializer() && isa<ConstantAggregate>(global.getInitializer()) &&
        !hasPrefix(global, {"_ZT", "llvm."})) // type_info holds a mangled name
      keep(wordsOf(global));
  for (const Function &function : module)
    keep(wordsOf(function));
  return groups;
}

std::vector<std::string> embeddedSamples(const Module &module) {
  std::set<std::string> samples;
  for (const GlobalVariable &global : module.globals()) {
    const StringRef text = global.hasInitializer() ? textOf(global.getInitializer()) : "";
    const size_t brackets =
        count_if(text, [](char each) { return StringRef("([{<").contains(each); });
    if (text.size() >= shortestSample && brackets * bytesPerBracket >= text.size() &&
        !hasPrefix(global, {"__PRETTY_FUNCTION__"}) &&
        all_of(text, [](char each) { return isPrint(each) || isSpace(each); }))
      samples.emplace(text.take_front(longestSample));
  }
  return {samples.begin(), samples.end()};
}

} // namespace leofuzz
