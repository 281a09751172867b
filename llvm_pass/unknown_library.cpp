#include "unknown_library.h"

using namespace llvm;

namespace leofuzz::flow {

// Whether an untyped pointer, or all that its local variable is ever given, counts off bytes.
static bool isInBuffer(const Value *pointer) {
  const auto *load = dyn_cast<LoadInst>(withoutCasts(pointer));
  if (!load || !isa<AllocaInst>(load->getPointerOperand()))
    return addsBytes(pointer);
  return all_of(load->getPointerOperand()->users(), [](const User *user) {
    const auto *store = dyn_cast<StoreInst>(user);
    return store ? addsBytes(store->getValueOperand())
                 : isa<LoadInst>(user) || isa<IntrinsicInst>(user);
  });
}

// A function that the library gives back needs no token: it has its edge from the library.
UnknownLibrary::UnknownLibrary(const DataLayout &dataLayout, FlowGraph &flowGraph,
                               ValueFlow &valueFlow)
    : layout(dataLayout), graph(flowGraph), values(valueFlow), escaped(flowGraph.addNode()),
      foreign(flowGraph.addNode()) {
  graph.addToken(foreign, foreignToken);
  graph.alias(foreign, escaped);
  graph.alias(escaped, graph.anyCellRead(escaped));
}

void UnknownLibrary::share(const DIType *pointee) {
  for (const Field &field : pointee ? fields.add(pointee) : std::vector<Field>()) {
    graph.flow(graph.cell(escaped, field), escaped);
    graph.flow(foreign, graph.cell(escaped, field));
  }
  if (!pointee || !fields.isComplete()) {
    graph.flow(graph.anyCellRead(escaped), escaped);
    graph.flow(foreign, graph.anyCellWritten(escaped));
  }
}

// A callback may fill in a struct of the library's. A void * is the program's own, handed back.
void UnknownLibrary::shareParameters(const Function &callback) {
  for (const Argument &parameter : callback.args())
    for (const User *user : parameter.users())
      if (const auto *store = dyn_cast<StoreInst>(user))
        if (const DIType *pointee = pointeeOf(typeAt(store->getPointerOperand(), layout)))
          share(pointee);
}

void UnknownLibrary::give(const Value *value) {
  const auto *global = dyn_cast<GlobalVariable>(value->stripInBoundsOffsets());
  if (!mayBeAddress(value) || (global && isPlainData(*global)))
    return;
  const DIType *pointee = value->getType()->isPointerTy() ? typeAt(value, layout) : nullptr;
  if (pointee && !isa<DISubroutineType>(pointee))
    graph.alias(values.nodeOf(value), escaped);
  else
    graph.flow(values.nodeOf(value), escaped);
  if (holdsPointer(value->getType()) && !isa<Function>(withoutCasts(value)) &&
      (pointee || !isInBuffer(value)))
    share(pointee);
  if (const auto *callback = dyn_cast<Function>(withoutCasts(value)))
    shareParameters(*callback);
  if (values.isCoarse())
    graph.flow(values.integers, escaped);
}

// The program may put a function into the library's memory. What it does with the pointer tells.
void UnknownLibrary::shareResult(const Value &result) {
  for (const Use &use : result.uses()) {
    const User *user = use.getUser();
    const auto *call = dyn_cast<CallBase>(user);
    const Function *callee = call ? directCallee(*call) : nullptr;
    const bool isOnlyPassed =
        callee && (callee->isDeclaration() || use.getOperandNo() >= callee->arg_size());
    if (isa<BitCastInst>(user))
      shareResult(*user);
    else if (isa<StoreInst>(user) && use.getOperandNo() == 0)
      share(pointeeOf(typeAt(user->getOperand(1), layout)));
    else if (!isa<ICmpInst>(user) && !isOnlyPassed)
      share(nullptr);
  }
}

void UnknownLibrary::bindCall(const CallBase &call) {
  for (const Use &passed : call.args())
    give(passed.get());
  bindResult(call);
}

void UnknownLibrary::bindResult(const CallBase &call) {
  values.flow(foreign, &call);
  if (holdsPointer(call.getType()))
    shareResult(call);
}

} // namespace leofuzz::flow
