#include "slices.h"

#include "added_checks.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

#include <map>

using namespace llvm;

namespace leofuzz {
namespace {

// Guesses. They also bound the time that a slice takes.
constexpr size_t mostSliceValues = 1024, mostNeighbours = 16, mostScanned = 256;
constexpr unsigned sliceGuards = 2, guardDistance = 2, mostSteps = 4;

bool isLocalAccess(const Instruction &access) {
  return isa<AllocaInst>(getLoadStorePointerOperand(&access));
}

// A few of a variable's accesses: those that are preferred, and then the others.
template <typename Access, typename Predicate>
SmallVector<Access *> someOf(ArrayRef<Access *> all, Predicate isPreferred) {
  SmallVector<Access *> chosen(to_vector<8>(all.take_front(mostScanned)));
  std::stable_partition(chosen.begin(), chosen.end(), isPreferred);
  chosen.resize(std::min(chosen.size(), mostNeighbours));
  return chosen;
}

// `via` is the call through which the search came into the function, if it did.
SmallVector<CallBase *> callsOf(Function &function, CallBase *via) {
  if (via && directCallee(*via) == &function)
    return {via};
  SmallVector<CallBase *> calls;
  for (auto user = function.user_begin();
       user != function.user_end() && calls.size() < mostNeighbours; ++user)
    if (auto *call = dyn_cast<CallBase>(*user); call && directCallee(*call) == &function)
      if (!call->getFunction()->hasFnAttribute(dormantAttribute))
        calls.push_back(call);
  return calls;
}

Function *ownCallee(const CallBase &call) {
  Function *callee = directCallee(call);
  return callee && canInstrument(*callee) ? callee : nullptr;
}

// The values that a search has yet to visit, nearest first.
class Worklist {
public:
  struct Item {
    Value *value;
    unsigned distance;
    CallBase *via;
  };

  void add(const Item &item) {
    if (isa<Instruction, Argument>(item.value) && seen.size() < mostSliceValues &&
        seen.insert(item.value).second)
      waiting.emplace(item.distance, item);
  }
  bool empty() const { return waiting.empty(); }
  Item take() { return waiting.extract(waiting.begin()).mapped(); }

private:
  std::multimap<unsigned, Item> waiting;
  DenseSet<const Value *> seen;
};

class BackwardSlice {
public:
  BackwardSlice(const Variables &programVariables, ArrayRef<Instruction *> code)
      : variables(programVariables) {
    for (Instruction *instruction : code) {
      if (Value *address = getLoadStorePointerOperand(instruction))
        work.add({address, 0, nullptr});
      else if (isa<CallBase, CmpInst, BranchInst, SwitchInst>(instruction) ||
               instruction->isIntDivRem() || instruction->getMetadata(checkedMetadata))
        addOperands({instruction, 0, nullptr});
    }
    for (Instruction *instruction : code)
      addGuards(instruction->getParent());
  }

  std::vector<SliceStore> stores(size_t most) {
    while (!work.empty() && found.size() < most)
      visit(work.take());
    found.resize(std::min(found.size(), most));
    return found;
  }

private:
  void addGuards(BasicBlock *block) {
    for (unsigned step = 0; step < sliceGuards && (block = block->getUniquePredecessor()); ++step)
      if (isa<BranchInst, SwitchInst>(block->getTerminator()))
        addOperands({block->getTerminator(), guardDistance, nullptr});
  }

  void addOperands(const Worklist::Item &item) {
    for (Value *operand : cast<Instruction>(item.value)->operand_values())
      work.add({operand, item.distance, item.via});
  }

  void visit(const Worklist::Item &item) {
    if (auto *parameter = dyn_cast<Argument>(item.value)) {
      for (CallBase *call : callsOf(*parameter->getParent(), item.via))
        if (parameter->getArgNo() < call->arg_size())
          work.add({call->getArgOperand(parameter->getArgNo()), item.distance + 1, nullptr});
    } else if (auto *load = dyn_cast<LoadInst>(item.value)) {
      visitLoad(*load, item);
    } else if (auto *call = dyn_cast<CallBase>(item.value)) {
      visitResult(*call, item);
    } else {
      addOperands(item);
    }
  }

  // What a library returns depends on the numbers that it is given, such as a size.
  void visitResult(CallBase &call, const Worklist::Item &item) {
    if (Function *callee = ownCallee(call)) {
      for (BasicBlock &block : *callee)
        if (isa<ReturnInst>(block.getTerminator()))
          addOperands({block.getTerminator(), item.distance + 1, &call});
      return;
    }
    for (Value *argument : call.args())
      if (argument->getType()->isIntegerTy())
        work.add({argument, item.distance + 1, item.via});
  }

  void visitLoad(LoadInst &load, const Worklist::Item &item) {
    if (auto *element = dyn_cast<GetElementPtrInst>(load.getPointerOperand()))
      for (Value *index : element->indices())
        work.add({index, item.distance + 1, item.via});
    const Variable variable = variables.at(load.getPointerOperand());
    addStores(variable, variable, item);
    for (const Variable &alias :
         ArrayRef<Variable>(variables.accessesOf(variable).aliases).take_front(mostNeighbours))
      addStores(alias, variable, item);
  }

  void addStores(const Variable &name, const Variable &variable, const Worklist::Item &load) {
    if (!followed.insert(name).second)
      return;
    const Function *reader = cast<LoadInst>(load.value)->getFunction();
    // A cursor is stepped in many places, and those must not crowd out the ones that set it.
    unsigned steps = 0;
    auto isPreferred = [&](StoreInst *store) {
      return !isStep(*store, name) || (store->getFunction() == reader && ++steps <= mostSteps);
    };
    for (StoreInst *store : someOf<StoreInst>(variables.accessesOf(name).stores, isPreferred)) {
      if (isWorthWatching(*store))
        found.push_back({store, numbers.try_emplace(variable, numbers.size()).first->second});
      work.add({store->getValueOperand(), load.distance + (isLocalAccess(*store) ? 1 : 2),
                store->getFunction() == reader ? load.via : nullptr});
    }
  }

  // As in `x += n` or `p++`.
  bool isStep(const StoreInst &store, const Variable &variable) const {
    const Value *value = store.getValueOperand();
    while (isa<CastInst, BinaryOperator, GetElementPtrInst>(value))
      value = cast<Instruction>(value)->getOperand(0);
    const auto *load = dyn_cast<LoadInst>(value);
    return load && variables.at(load->getPointerOperand()) == variable;
  }

  static bool isWorthWatching(const StoreInst &store) {
    const Value *value = store.getValueOperand();
    while (const auto *conversion = dyn_cast<CastInst>(value))
      value = conversion->getOperand(0);
    const auto *load = dyn_cast<LoadInst>(value);
    const bool isCopy = isa<Argument, Constant>(value) || (load && isLocalAccess(*load));
    return fitsRegister(store.getValueOperand()->getType()) && !(isCopy && isLocalAccess(store));
  }

  const Variables &variables;
  Worklist work;
  DenseSet<Variable> followed;
  DenseMap<Variable, unsigned> numbers;
  std::vector<SliceStore> found;
};

class ForwardSlice {
public:
  ForwardSlice(const Variables &programVariables, ArrayRef<Instruction *> code)
      : variables(programVariables) {
    for (Instruction *instruction : code) {
      if (isa<StoreInst>(instruction))
        addLoads(*instruction, 0);
      else if (isa<CmpInst>(instruction))
        addTested(*instruction);
      else if (!isa<LoadInst>(instruction)) // it may be an argument or a result
        work.add({instruction, 0, nullptr});
    }
  }

  std::vector<Instruction *> uses(size_t most) {
    while (!work.empty() && found.size() < most) {
      const Worklist::Item item = work.take();
      for (Use &use : item.value->uses())
        visit(use, item.distance);
    }
    return found.getArrayRef().take_front(most).vec();
  }

private:
  // A changed check lets other values of these through.
  void addTested(Instruction &test) {
    for (Value *operand : test.operand_values()) {
      if (auto *load = dyn_cast<LoadInst>(operand))
        addLoads(*load, 0);
      else if (isa<CastInst, BinaryOperator>(operand))
        addTested(*cast<Instruction>(operand));
    }
  }

  void addLoads(Instruction &access, unsigned distance) {
    const Accesses &all = variables.accessesOf(variables.at(getLoadStorePointerOperand(&access)));
    auto isNear = [&](LoadInst *load) { return load->getFunction() == access.getFunction(); };
    for (LoadInst *load : someOf<LoadInst>(all.loads, isNear))
      work.add({load, distance + 1, nullptr});
  }

  void visit(Use &use, unsigned distance) {
    auto *user = cast<Instruction>(use.getUser());
    if (auto *call = dyn_cast<CallBase>(user)) {
      visitArgument(*call, use, distance);
    } else if (use.get() == getLoadStorePointerOperand(user) ||
               (user->isIntDivRem() && use.getOperandNo() == 1)) {
      found.insert(user);
    } else if (isa<StoreInst>(user)) {
      addLoads(*user, distance);
    } else if (isa<ReturnInst>(user)) {
      for (CallBase *caller : callsOf(*user->getFunction(), nullptr))
        work.add({caller, distance + 1, nullptr});
    } else if (!isa<CmpInst>(user)) {
      work.add({user, distance, nullptr});
    }
  }

  void visitArgument(CallBase &call, const Use &use, unsigned distance) {
    Function *callee = ownCallee(call);
    const Function *named = directCallee(call);
    if (callee && use.getOperandNo() < callee->arg_size())
      work.add({callee->getArg(use.getOperandNo()), distance + 1, nullptr});
    else if (named && !callee && !isWatch(*named))
      found.insert(&call);
  }

  const Variables &variables;
  Worklist work;
  SetVector<Instruction *> found;
};

} // namespace

std::vector<SliceStore> backwardSlice(const Variables &variables, ArrayRef<Instruction *> code,
                                      size_t mostStores) {
  return BackwardSlice(variables, code).stores(mostStores);
}

std::vector<Instruction *> forwardSlice(const Variables &variables, ArrayRef<Instruction *> code,
                                        size_t mostUses) {
  return ForwardSlice(variables, code).uses(mostUses);
}

} // namespace leofuzz
