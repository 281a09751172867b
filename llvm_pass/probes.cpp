// Marks the steps of the target sequences, and keeps the optimiser from deleting targets' bugs.
//
// The plan, from leofuzz/_build/probe_orders.py, has one order a line:
//
//   count N                    the probe map has N slots
//   block PROBE BLOCK          set the slot when the block is entered
//   line PROBE BLOCK FILE LINE set it just before the line's first instruction in the block
//   after PROBE PREVIOUS       set it only if that slot is set; a point's orders run in their order
//   keep FILE LINE             the line's accesses, divisions and calls must survive
//   watch PROBE FILE LINE      the line's values are those of the target with this probe
//   guard PROBE BLOCK          its branch decides whether a run gets past the step with this probe
//   slice PROBE STORES USES    watch so many stores that feed its line or guards, and so many uses
//   frame PROBE N FILE LINE    the line's calls are frame N of the report that the step is to match
//   dormant BLOCK              its function is not expected to run, so is not worth optimising
//   end BLOCK                  no target can follow, so the run ends when the block is entered
//   check ...                  see added_checks.h
#include "passes.h"
#include "watches.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InlineAsm.h>

#include <fstream>
#include <limits>
#include <map>

using namespace llvm;

namespace leofuzz {
namespace {

// Hides where an operand came from, so that nothing can be concluded about it:
//   store i8 0, ptr %p   becomes   %q = call ptr asm "", "=r,0"(ptr %p)
//                                  store i8 0, ptr %q
void launder(Instruction &instruction, unsigned operand) {
  Value *value = instruction.getOperand(operand);
  auto *type = FunctionType::get(value->getType(), {value->getType()}, false);
  IRBuilder<> builder(&instruction);
  instruction.setOperand(operand,
                         builder.CreateCall(InlineAsm::get(type, "", "=r,0", true), {value}));
}

// Follows an instruction with an empty asm that reads its result. It is then not dead code, and
// is not merged with a twin on another line, whose crashes would look the same.
void pin(Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  if (instruction.isTerminator() || (call && call->isMustTailCall()))
    return;
  IRBuilder<> builder(instruction.getNextNode());
  Type *result = instruction.getType();
  if (fitsRegister(result) || result->isFloatTy() || result->isDoubleTy()) {
    auto *type = FunctionType::get(builder.getVoidTy(), {result}, false);
    builder.CreateCall(InlineAsm::get(type, "", "r", true), {&instruction});
  } else {
    builder.CreateCall(InlineAsm::get(FunctionType::get(builder.getVoidTy(), false), "", "", true));
  }
}

template <typename Access> void keepAccess(Access &access) {
  // Plain use of a local variable cannot fail, and should end up in a register.
  if (const auto *local = dyn_cast<AllocaInst>(access.getPointerOperand())) {
    if (local->getAllocatedType() == getLoadStoreType(&access))
      return;
  }
  access.setVolatile(true);
  launder(access, Access::getPointerOperandIndex());
  pin(access);
}

void keepCall(CallBase &call) {
  if (call.isInlineAsm() || (isa<IntrinsicInst>(call) && !isa<MemIntrinsic>(call)))
    return;
  for (unsigned index = 0; index < call.arg_size(); ++index)
    if (call.getArgOperand(index)->getType()->isPointerTy())
      launder(call, index);
  if (auto *transfer = dyn_cast<MemIntrinsic>(&call))
    transfer->setVolatile(ConstantInt::getTrue(call.getContext()));
  else
    forgetBuiltin(call);
  pin(call);
}

void keep(Instruction &instruction) {
  if (auto *load = dyn_cast<LoadInst>(&instruction)) {
    keepAccess(*load);
  } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
    keepAccess(*store);
  } else if (auto *call = dyn_cast<CallBase>(&instruction)) {
    keepCall(*call);
  } else if (instruction.isIntDivRem() && fitsRegister(instruction.getType())) {
    launder(instruction, 0);
    launder(instruction, 1);
    pin(instruction);
  }
}

class Plan {
public:
  Plan(const ProgramIndex &programIndex, StringRef path, Layout mapLayout)
      : index(programIndex), layout(mapLayout) {
    std::ifstream file(path.str());
    std::string order;
    while (file >> order)
      read(order, file);
    if (!file.eof())
      report_fatal_error(Twine("cannot read the probe plan ") + path, false);
    for (Function *function : dormant)
      function->addFnAttr(dormantAttribute);
    for (BasicBlock *block : index.blocks)
      for (Instruction &instruction : *block)
        for (const SourceLine &at : index.linesOf(instruction))
          noteLine(instruction, at);
    for (const auto &[probe, point] : probes)
      if (const auto found = watched.find(probe); found != watched.end())
        if (!found->second.line.empty() && canInstrument(*point->getFunction()))
          found->second.arrivals.push_back(point);
    slice();
  }

  // Returns the code that it has kept.
  std::vector<Instruction *> apply() const {
    if (layout == Layout::Whole)
      defineMap(index.module, "leofuzz_probes", probeCount);
    for (const auto &[probe, point] : probes) {
      if (!canInstrument(*point->getFunction()))
        continue;
      IRBuilder<> builder(point);
      Value *value = builder.getInt8(1);
      if (const auto found = previous.find(probe); found != previous.end())
        value =
            unchecked(builder.CreateLoad(builder.getInt8Ty(), slot(builder, found->second), true));
      unchecked(builder.CreateStore(value, slot(builder, probe), true));
    }
    for (const auto &[probe, code] : watched)
      insertWatches(number(probe), code);
    for (Instruction *instruction : kept)
      keep(*instruction);
    for (Instruction *point : ends) {
      if (!canInstrument(*point->getFunction()))
        continue;
      IRBuilder<> builder(point);
      builder.CreateCall(index.module.getOrInsertFunction("leofuzz_dead_end", builder.getVoidTy()));
    }
    return {kept.begin(), kept.end()};
  }

private:
  using Line = std::pair<unsigned, unsigned>; // in a file

  // In units, each slot has a symbol of its own.
  Value *slot(IRBuilder<> &builder, unsigned probe) const {
    if (layout == Layout::Whole)
      return mapSlot(builder, index.module.getNamedGlobal("leofuzz_probes"), probe);
    return mapSlot(builder, declareBytes(index.module, probePrefix + Twine(probe), 1), 0);
  }

  Constant *number(unsigned probe) const {
    IRBuilder<> builder(index.module.getContext());
    if (layout == Layout::Whole)
      return builder.getInt32(probe);
    auto address = [&](Value *place) {
      return ConstantExpr::getPtrToInt(cast<Constant>(place), builder.getInt32Ty());
    };
    return ConstantExpr::getSub(address(slot(builder, probe)),
                                address(declareBytes(index.module, "leofuzz_probes", 0)));
  }

  void noteLine(Instruction &instruction, const SourceLine &at) {
    if (keptLines.count({at.file, at.line}))
      kept.insert(&instruction);
    if (!canInstrument(*instruction.getFunction()))
      return;
    for (const unsigned probe : watchedLines.lookup({at.file, at.line}))
      watched[probe].line.push_back(&instruction);
    auto *call = dyn_cast<CallBase>(&instruction);
    if (call && !isa<IntrinsicInst>(call))
      for (const auto &[probe, frame] : frames.lookup({at.file, at.line}))
        watched[probe].frames.emplace_back(frame, call);
  }

  // Before anything is inserted. A target's slice starts at its line, and any other at its guards.
  void slice() {
    if (sliceLimits.empty())
      return;
    const Variables variables(index.module);
    for (const auto &[probe, limits] : sliceLimits) {
      WatchedCode &code = watched[probe];
      std::vector<Instruction *> start = code.line;
      if (start.empty())
        for (BasicBlock *block : code.guards)
          start.push_back(code.arrivals.emplace_back(block->getTerminator()));
      code.stores = backwardSlice(variables, start, limits.first);
      code.uses = forwardSlice(variables, code.line, limits.second);
      kept.insert(code.uses.begin(), code.uses.end());
    }
  }

  void read(StringRef order, std::istream &fields) {
    unsigned probe = 0, block = 0, frame = 0, file = 0, line = 0;
    if (order == "count")
      fields >> probeCount;
    else if (order == "check")
      fields.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    else if (order == "after" && fields >> probe)
      fields >> previous[probe];
    else if (order == "keep" && fields >> file >> line)
      keptLines.insert({file, line});
    else if (order == "watch" && fields >> probe >> file >> line)
      watchedLines[{file, line}].push_back(probe);
    else if (order == "slice" && fields >> probe)
      fields >> sliceLimits[probe].first >> sliceLimits[probe].second;
    else if (order == "frame" && fields >> probe >> frame >> file >> line)
      frames[{file, line}].emplace_back(probe, frame);
    else if (order == "guard" && fields >> probe >> block)
      addGuard(probe, *index.blocks.at(block));
    else if (order == "dormant" && fields >> block)
      dormant.push_back(index.blocks.at(block)->getParent());
    else if (order == "end" && fields >> block)
      ends.push_back(firstCodePoint(*index.blocks.at(block)));
    else if (order == "block" && fields >> probe >> block)
      probes.emplace_back(probe, firstCodePoint(*index.blocks.at(block)));
    else if (order == "line" && fields >> probe >> block >> file >> line)
      probes.emplace_back(probe, linePoint(*index.blocks.at(block), file, line));
    else
      fields.setstate(std::ios::failbit);
  }

  void addGuard(unsigned probe, BasicBlock &block) {
    if (canInstrument(*block.getParent()))
      watched[probe].guards.push_back(&block);
  }

  // What comes before the line in its block is kept too: moved past the probe, a crash there
  // would count as reaching the line.
  Instruction *linePoint(BasicBlock &block, unsigned file, unsigned line) {
    Instruction *first = firstCodePoint(block);
    for (Instruction &instruction : block) {
      if (any_of(index.linesOf(instruction),
                 [&](const SourceLine &at) { return at.file == file && at.line == line; }))
        return instruction.comesBefore(first) ? first : &instruction;
      kept.insert(&instruction);
    }
    return first;
  }

  const ProgramIndex &index;
  Layout layout;
  unsigned probeCount = 0;
  std::vector<std::pair<unsigned, Instruction *>> probes;
  DenseMap<unsigned, unsigned> previous;
  DenseSet<Line> keptLines;
  DenseMap<Line, SmallVector<unsigned, 2>> watchedLines;
  DenseMap<Line, SmallVector<std::pair<unsigned, unsigned>, 1>> frames;
  std::map<unsigned, std::pair<size_t, size_t>> sliceLimits; // by probe, like the next
  std::map<unsigned, WatchedCode> watched;
  SetVector<Instruction *> kept;
  std::vector<Function *> dormant;
  std::vector<Instruction *> ends;
};

} // namespace

std::vector<Instruction *> insertProbes(const ProgramIndex &index, StringRef planPath,
                                        Layout layout) {
  return Plan(index, planPath, layout).apply();
}

} // namespace leofuzz
