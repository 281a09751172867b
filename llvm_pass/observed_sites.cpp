#include "observed_sites.h"

#include <llvm/IR/Operator.h>

using namespace llvm;

namespace leofuzz {

Value *uncast(Value *value) {
  while (isa<ZExtInst, SExtInst, TruncInst, BitCastInst, PtrToIntInst, IntToPtrInst>(value))
    value = cast<Instruction>(value)->getOperand(0);
  return value;
}

Value *alteredBy(Value *value) {
  if (auto *address = dyn_cast<GetElementPtrInst>(value))
    return address->hasAllConstantIndices() ? address->getPointerOperand() : nullptr;
  auto *operation = dyn_cast<BinaryOperator>(value);
  for (unsigned side = 0; operation && side < 2; ++side)
    if (isa<Constant>(operation->getOperand(side)))
      return operation->getOperand(1 - side);
  return nullptr;
}

Value *unstepped(Value *value, const DataLayout &layout, int64_t &step) {
  value = uncast(value);
  APInt offset(64, 0);
  if (auto *address = dyn_cast<GetElementPtrInst>(value)) {
    if (address->getAddressSpace() != 0 || !address->accumulateConstantOffset(layout, offset))
      return value;
  } else {
    auto *sum = dyn_cast<BinaryOperator>(value);
    auto *term = sum ? dyn_cast<ConstantInt>(sum->getOperand(1)) : nullptr;
    if (!term || (sum->getOpcode() != Instruction::Add && sum->getOpcode() != Instruction::Sub))
      return value;
    offset = term->getValue().sextOrTrunc(64);
    if (sum->getOpcode() == Instruction::Sub)
      offset.negate();
  }
  step = (offset + step).getSExtValue();
  return unstepped(cast<Instruction>(value)->getOperand(0), layout, step);
}

static bool isOnlyAccessed(const Value &variable) {
  return all_of(variable.uses(), [](const Use &use) {
    const auto *store = dyn_cast<StoreInst>(use.getUser());
    return isa<LoadInst>(use.getUser()) ||
           (store && isObserved(*store->getFunction()) &&
            use.getOperandNo() == StoreInst::getPointerOperandIndex());
  });
}

ObservedSites::ObservedSites(const ProgramIndex &program)
    : index(program), variables(program.module) {
  for (const GlobalVariable &global : index.module.globals())
    if (!global.isDeclaration() && isOnlyAccessed(global))
      enclosed.insert(&global);
  for (BasicBlock *block : index.blocks)
    if (canInstrument(*block->getParent()))
      addMarks(*block);
}

void ObservedSites::addMarks(BasicBlock &block) {
  Instruction *const first = firstCodePoint(block);
  const CallInst *tail = block.getTerminatingMustTailCall();
  SmallVector<SourceLine, 8> marked;
  marks.push_back({index.idOf(&block), 0, 0});
  markPoints.push_back(first);
  for (Instruction &instruction : block) {
    // A parameter's first store has no site, so it does not count as enclosed.
    if (isa<AllocaInst>(instruction) && isOnlyAccessed(instruction) &&
        all_of(instruction.users(), [](const User *user) {
          return !isa<StoreInst>(user) || !isa<Argument>(uncast(user->getOperand(0)));
        }))
      enclosed.insert(&instruction);
    const bool isEarly = instruction.comesBefore(first);
    for (const SourceLine &line : index.linesOf(instruction)) {
      if (is_contained(marked, line) || (tail && tail->comesBefore(&instruction)))
        continue;
      if (!marked.empty()) {
        marks.push_back(marks.back());
        markPoints.push_back(isEarly ? first : &instruction);
      }
      marks.back().file = line.file, marks.back().line = line.line;
      marked.push_back(line);
    }
    markOf[&instruction] = marks.size() - 1;
  }
}

lf_observed_site &ObservedSites::add(const Instruction &instruction, lf_kind kind) {
  if (sites.size() == LF_ORIGIN_MASK)
    report_fatal_error("the program is too large to observe", false);
  lf_observed_site &site = sites.emplace_back();
  site.kind = kind, site.mark = markOf.lookup(&instruction);
  if (const auto lines = index.linesOf(instruction); !lines.empty())
    site.file = lines.back().file, site.line = lines.back().line;
  return site;
}

uint32_t ObservedSites::name(StringRef text) {
  if (text.empty())
    return 0;
  const auto [entry, isNew] = nameOffsets.try_emplace(text, names.size());
  if (isNew)
    names.append(text.str()).push_back('\0');
  return entry->getValue();
}

static StringRef sourceName(const Value *address) {
  if (const auto *local = dyn_cast<AllocaInst>(address)) {
    const auto declarations = declarationsOf(*local);
    return declarations.empty() ? "" : declarations[0]->getVariable()->getName();
  }
  SmallVector<DIGlobalVariableExpression *, 1> declarations;
  if (const auto *global = dyn_cast<GlobalVariable>(address))
    global->getDebugInfo(declarations);
  return declarations.empty() ? "" : declarations[0]->getVariable()->getName();
}

void ObservedSites::setVariable(lf_observed_site &site, unsigned operand, Value *address) {
  const Variable variable = variables.at(address);
  if (std::get<0>(variable))
    site.variables[operand] =
        variableIds.try_emplace(variable, variableIds.size() + 1).first->second;
  site.names[operand] = name(sourceName(address));
}

// A structure's first member has the structure's address, and must not get its name.
static bool loadsWholeVariable(const LoadInst &load) {
  const Value *address = load.getPointerOperand();
  if (const auto *global = dyn_cast<GlobalVariable>(address))
    return global->getValueType() == load.getType();
  const auto *local = dyn_cast<AllocaInst>(address);
  return local && local->getAllocatedType() == load.getType();
}

void ObservedSites::setOperand(lf_observed_site &site, unsigned operand, Value *value) {
  Value *const whole = uncast(value);
  for (value = whole; alteredBy(value);)
    value = uncast(alteredBy(value));
  if (operand == 0 && value != whole)
    site.traits |= LF_TRAIT_ALTERED;
  if (auto *load = dyn_cast<LoadInst>(value)) {
    setVariable(site, operand, load->getPointerOperand());
    if (value != whole || !loadsWholeVariable(*load))
      site.names[operand] = 0;
    if (operand == 0 && !enclosed.count(load->getPointerOperand()))
      site.traits |= LF_TRAIT_ESCAPES;
  }
}

static void addFunctions(const Value &constant, std::vector<const Function *> &found) {
  const Value *plain = constant.stripPointerCastsAndAliases();
  if (const auto *function = dyn_cast<Function>(plain); function && !function->isDeclaration())
    found.push_back(function);
  else if (const auto *table = dyn_cast<ConstantAggregate>(plain))
    for (const Value *part : table->operand_values())
      addFunctions(*part, found);
}

ArrayRef<const Function *> ObservedSites::functionsAt(const Value &constant) {
  constexpr size_t mostFunctions = 64; // a guess
  if (!constant.getType()->isPointerTy())
    return {};
  const Value *object = constant.stripInBoundsConstantOffsets();
  const auto [entry, isNew] = functions.try_emplace(object);
  const auto *table = dyn_cast<GlobalVariable>(object);
  if (isNew)
    addFunctions(table && table->hasInitializer() ? *table->getInitializer() : *object,
                 entry->second);
  if (entry->second.size() > mostFunctions)
    entry->second.clear();
  return entry->second;
}

void ObservedSites::define(StringRef symbol, StringRef section, StringRef bytes) {
  Constant *content = ConstantDataArray::getString(index.module.getContext(), bytes, false);
  auto *table = cast<GlobalVariable>(index.module.getOrInsertGlobal(symbol, content->getType()));
  table->setInitializer(content);
  table->setConstant(true);
  table->setSection(section); // named as in C, so the sanitizer adds no red zone
  table->setAlignment(Align(alignof(lf_observed_site)));
}

template <typename Record> static StringRef bytesOf(const std::vector<Record> &records) {
  return {reinterpret_cast<const char *>(records.data()), records.size() * sizeof(Record)};
}

void ObservedSites::finish() {
  GlobalVariable *map = defineMap(index.module, "leofuzz_marks", marks.size());
  for (size_t mark = 0; mark < marks.size(); ++mark) {
    IRBuilder<> builder(markPoints[mark]);
    unchecked(builder.CreateStore(builder.getInt8(1), mapSlot(builder, map, mark)));
  }
  const std::vector<uint32_t> count{static_cast<uint32_t>(sites.size())};
  define("leofuzz_observed_sites_count", "leofuzz_site_count", bytesOf(count));
  define("leofuzz_observed_sites", "leofuzz_site_table", bytesOf(sites));
  define("leofuzz_observed_marks", "leofuzz_mark_table", bytesOf(marks));
  define("leofuzz_observed_names", "leofuzz_name_table", names);
}

} // namespace leofuzz
