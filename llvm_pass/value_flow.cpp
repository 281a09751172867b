#include "value_flow.h"

#include "source_types.h"

using namespace llvm;

namespace leofuzz::flow {

bool mayBeAddress(const Value *value) {
  return !isa<ConstantData>(value) &&
         (holdsPointer(value->getType()) || holdsWideInteger(value->getType()));
}

bool isPlainData(const GlobalVariable &global) {
  return global.isConstant() && global.hasInitializer() && !mayBeAddress(global.getInitializer());
}

// Whether a number made from a pointer only serves a check, a comparison or a difference.
static bool staysNumber(const Instruction &number) {
  return number.hasMetadata("nosanitize") || all_of(number.users(), [](const User *user) {
           return isa<ICmpInst>(user) ||
                  (isa<SubOperator>(user) && isa<PtrToIntOperator>(user->getOperand(0)) &&
                   isa<PtrToIntOperator>(user->getOperand(1)));
         });
}

static bool isVirtualTable(const GlobalVariable &global) {
  const StringRef kind = global.getName().take_front(4);
  return kind == "_ZTV" || kind == "_ZTC";
}

ValueFlow::ValueFlow(const Module &program, FlowGraph &flowGraph, bool isOptimised)
    : integers(flowGraph.addNode()), graph(flowGraph), fields(program.getDataLayout()),
      module(program), hasOneNode(isOptimised) {}

Node ValueFlow::nodeFor(const Value *key, DenseMap<const Value *, Node> &known) {
  if (hasOneNode)
    return integers;
  const auto [entry, isNew] = known.try_emplace(key);
  return isNew ? entry->second = graph.addNode() : entry->second;
}

Node ValueFlow::resultOf(const Function &function) { return nodeFor(&function, results); }

Node ValueFlow::variadicArgumentsOf(const Function &function) {
  return nodeFor(&function, variadicArguments);
}

// A new node each time, or all the places that hold one function would point to one region.
Node ValueFlow::holding(Token token) {
  const Constant *key = token.function ? cast<Constant>(token.function) : token.table;
  const auto [entry, isNew] = tokenNumbers.try_emplace({key, token.firstSlot}, tokens.size());
  if (isNew)
    tokens.push_back(token);
  const Node node = graph.addNode();
  graph.addToken(node, entry->second);
  return node;
}

// An object points into a row of the table, just after the type_info.
Node ValueFlow::nodeOfTable(const GlobalVariable &global, uint64_t offset) {
  const auto *rows =
      global.hasInitializer() ? dyn_cast<ConstantStruct>(global.getInitializer()) : nullptr;
  if (!rows || offset == 0)
    return graph.addNode();
  const StructLayout *layout = module.getDataLayout().getStructLayout(rows->getType());
  const unsigned row = layout->getElementContainingOffset(offset - 1);
  const auto *table = dyn_cast<ConstantArray>(rows->getOperand(row));
  if (!table)
    return graph.addNode();
  return holding({nullptr, table, unsigned(offset - layout->getElementOffset(row)) / 8});
}

Node ValueFlow::nodeOfGlobal(const GlobalVariable &global) {
  if (isPlainData(global))
    return graph.addNode();
  if (const auto known = nodes.find(&global); known != nodes.end())
    return known->second;
  uninitialised.push_back(&global);
  return nodes[&global] = graph.addNode();
}

Node ValueFlow::nodeOfConstant(const Constant &constant) {
  if (const auto *function = dyn_cast<Function>(&constant))
    return holding({function});
  if (const auto *indirect = dyn_cast<GlobalIFunc>(&constant))
    return resultOf(*indirect->getResolverFunction());
  if (const auto *global = dyn_cast<GlobalVariable>(&constant))
    return nodeOfGlobal(*global);
  if (isa<GEPOperator>(constant) && constant.getType()->isPointerTy()) {
    APInt offset(64, 0);
    const auto *global = dyn_cast<GlobalVariable>(
        constant.stripAndAccumulateConstantOffsets(module.getDataLayout(), offset, true));
    return global && isVirtualTable(*global) ? nodeOfTable(*global, offset.getZExtValue())
                                             : nodeOfAddress(constant);
  }
  const Node node = graph.addNode();
  if (!isa<BlockAddress>(constant))
    for (const Use &operand : constant.operands())
      flow(operand.get(), node);
  return node;
}

// Once a field's address is a value, any plain `*pointer` into the region may touch the field.
Node ValueFlow::nodeOfAddress(const Value &address) {
  Place place = fields.placeOf(&address);
  place.isAnyField = false;
  const Node node = graph.addNode();
  graph.alias(node, nodeOf(place.object));
  if (place.field != firstField || !place.reinterpreted.empty())
    graph.merge(cellAt(place, false), graph.cell(node, firstField));
  return node;
}

Node ValueFlow::nodeOf(const Value *value) {
  value = withoutCasts(value);
  if (const auto *constant = dyn_cast<Constant>(value))
    return nodeOfConstant(*constant);
  if (hasOneNode || !holdsPointer(value->getType()))
    return integers;
  if (const auto *load = dyn_cast<LoadInst>(value))
    return cellAt(load->getPointerOperand(), load->getType(), false);
  if (isa<GEPOperator>(value) && value->getType()->isPointerTy())
    return nodeOfAddress(*value);
  return nodeFor(value, nodes);
}

void ValueFlow::flow(const Value *from, Node to) {
  if (mayBeAddress(from))
    graph.flow(nodeOf(from), to);
}

void ValueFlow::flow(Node from, const Value *to) {
  if (mayBeAddress(to))
    graph.flow(from, nodeOf(to));
}

Node ValueFlow::cellAt(const Place &place, bool isWritten) {
  const Node object = nodeOf(place.object);
  if (hasOneNode)
    return integers;
  for (const Field &field : place.reinterpreted)
    graph.merge(graph.cell(object, field), graph.cell(object, firstField));
  if (place.isAnyField)
    return isWritten ? graph.anyCellWritten(object) : graph.anyCellRead(object);
  return graph.cell(object, place.field);
}

Node ValueFlow::cellAt(const Value *address, Type *accessed, bool isWritten) {
  Place place = fields.placeOf(address);
  const DataLayout &layout = module.getDataLayout();
  const uint64_t bytes = layout.getTypeStoreSize(accessed);
  // Parsers keep numbers at byte offsets all the time, and a union is what it was declared to be.
  if (!holdsPointer(accessed) || (place.isAnyField && isa<LoadInst>(withoutCasts(address)) &&
                                  isRecord(typeAt(address, layout))))
    place.isAnyField = false;
  if (holdsPointer(accessed) && bytes > 16)
    place.isAnyField = true;
  if (bytes == 16)
    place.reinterpreted.append({place.field, secondWord});
  return cellAt(place, isWritten);
}

Node ValueFlow::readFrom(const Value *address) {
  return cellAt(address, bytePointerType(module.getContext()), false);
}

void ValueFlow::initialise(const Place &place, const Constant &value) {
  if (!isa<ConstantAggregate>(value)) {
    if (mayBeAddress(&value))
      flow(&value, cellAt(place, true));
    return;
  }
  for (const Use &part : value.operands()) {
    if (!mayBeAddress(part.get()))
      continue;
    Place inner = place;
    fields.enter(inner, part.getOperandNo());
    if (inner.field != firstField && fields.hasDoubtfulLayout(place.type, part.getOperandNo()))
      graph.cell(nodeOf(place.object), {inner.field.first, anyLayout});
    initialise(inner, *cast<Constant>(part.get()));
  }
}

std::vector<const GlobalVariable *> ValueFlow::initialiseGlobals() {
  std::vector<const GlobalVariable *> declared;
  while (!uninitialised.empty()) {
    const GlobalVariable &global = *uninitialised.back();
    uninitialised.pop_back();
    StringRef section = global.getName();
    if (global.hasInitializer()) {
      initialise(fields.placeOf(&global), *global.getInitializer());
    } else if (section.consume_front("__start_") || section.consume_front("__stop_")) {
      for (const GlobalVariable &member : module.globals())
        if (member.getSection() == section)
          graph.alias(nodeOf(&member), nodeOf(&global));
    } else {
      declared.push_back(&global);
    }
  }
  return declared;
}

// Fields of unrelated structs can share a cell, and an access after arithmetic touches all cells.
// The declared types stop the tokens that get mixed in there from spreading.
bool ValueFlow::storesData(const Value *address, const Value *value) {
  if (isa<Constant>(value) || !value->getType()->isPointerTy())
    return false;
  const DataLayout &layout = module.getDataLayout();
  auto isData = [](const DIType *pointee) { return pointee && !isa<DISubroutineType>(pointee); };
  const auto *source = dyn_cast<LoadInst>(withoutCasts(value));
  return pointsToData(address) ||
         (fields.placeOf(address).isAnyField && isData(typeAt(value, layout))) ||
         (source && fields.placeOf(source->getPointerOperand()).isAnyField &&
          isData(pointeeOf(typeAt(address, layout))));
}

// A pointer to a struct that becomes a pointer to function pointers may be indexed to any member.
void ValueFlow::noteCast(const Value *value, const Value *variable) {
  const DataLayout &layout = module.getDataLayout();
  if (!value->getType()->isPointerTy() ||
      !isa_and_nonnull<DISubroutineType>(pointeeOf(pointeeOf(typeAt(variable, layout)))) ||
      !isRecord(typeAt(value, layout)))
    return;
  const Node first = graph.cell(nodeOf(value), firstField);
  const Place place = fields.placeOf(value);
  if (!place.type || !place.type->isStructTy()) {
    graph.flow(graph.anyCellRead(nodeOf(value)), first);
    graph.flow(first, graph.anyCellWritten(nodeOf(value)));
    return;
  }
  for (unsigned index = 0; index < place.type->getStructNumElements(); ++index) {
    Place member = place;
    fields.enter(member, index);
    graph.merge(cellAt(member, false), first);
  }
}

void ValueFlow::pass(const Value *value, const Argument &parameter) {
  if (!mayBeAddress(value) || !mayBeAddress(&parameter))
    return;
  flow(value, nodeOf(&parameter));
  for (const User *user : parameter.users())
    if (const auto *store = dyn_cast<StoreInst>(user))
      noteCast(value, store->getPointerOperand());
}

// A loop that copies numbers, or void pointers, through plain pointers is a memcpy. Only bytes are
// followed through a variable as well, since wider values pass through variables all the time.
void ValueFlow::noteCopy(const Value *address, const LoadInst &source) {
  Type *unit = source.getType();
  const DIType *declared = unit->isPointerTy() ? typeAt(address, module.getDataLayout()) : nullptr;
  if (!unit->isIntegerTy() && (!declared || pointeeOf(declared)))
    return;
  auto rawObject = [&](const Value *units) -> const Value * {
    const auto *element = dyn_cast<GEPOperator>(units);
    if (element && element->getSourceElementType() != unit)
      return nullptr;
    const bool isVariable = isa<AllocaInst>(units) || isa<GlobalVariable>(units);
    return isVariable && !unit->isIntegerTy(8) ? nullptr : fields.placeOf(units).object;
  };
  const Value *from = rawObject(source.getPointerOperand()), *to = rawObject(address);
  if (from && to)
    graph.alias(nodeOf(from), nodeOf(to));
}

void ValueFlow::visitStore(const Value *address, const Value *value) {
  if (const auto *source = dyn_cast<LoadInst>(value))
    noteCopy(address, *source);
  if (!mayBeAddress(value))
    return;
  const Node cell = cellAt(address, value->getType(), true);
  noteCast(value, address);
  if (storesData(address, value))
    graph.alias(nodeOf(value), cell);
  else
    graph.flow(nodeOf(value), cell);
}

// memcpy of one variable that may hold a function, to or from a byte offset in some object.
bool ValueFlow::movesOnePointer(const CallBase &copy) {
  auto isVariable = [&](unsigned position) {
    const auto *local = dyn_cast<AllocaInst>(withoutCasts(copy.getArgOperand(position)));
    return local && local->getAllocatedType()->isPointerTy() && !local->isArrayAllocation() &&
           !pointsToData(local);
  };
  auto isOffset = [&](unsigned position) {
    return fields.placeOf(copy.getArgOperand(position)).isAnyField;
  };
  return (isVariable(0) && isOffset(1)) || (isVariable(1) && isOffset(0));
}

void ValueFlow::visitCopy(const CallBase &copy) {
  const Value *to = copy.getArgOperand(0), *from = copy.getArgOperand(1);
  if (movesOnePointer(copy)) {
    graph.flow(readFrom(from), cellAt(to, bytePointerType(module.getContext()), true));
    return;
  }
  const Place source = fields.placeOf(from);
  if (source.field != variadicField) {
    graph.alias(nodeOf(to), nodeOf(from));
    return;
  }
  // va_arg of a struct, which was passed in two registers or by its address.
  graph.flow(cellAt(source, false), cellAt(to, Type::getInt128Ty(module.getContext()), true));
  graph.alias(cellAt(source, false), nodeOf(to));
}

void ValueFlow::visitIntrinsic(const IntrinsicInst &call) {
  if (isa<MemTransferInst>(call) || isa<VACopyInst>(call)) {
    visitCopy(call);
  } else if (isa<VAStartInst>(call)) {
    graph.flow(variadicArgumentsOf(*call.getFunction()),
               graph.cell(nodeOf(call.getArgOperand(0)), variadicField));
  } else if (mayBeAddress(&call) && (hasOneNode || holdsPointer(call.getType())) &&
             withoutCasts(&call) == &call) {
    for (const Use &operand : call.args())
      flow(operand.get(), nodeOf(&call));
  }
}

void ValueFlow::visit(const Instruction &instruction) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction)) {
    visitIntrinsic(*call);
  } else if (const auto *store = dyn_cast<StoreInst>(&instruction)) {
    visitStore(store->getPointerOperand(), store->getValueOperand());
  } else if (const auto *load = dyn_cast<LoadInst>(&instruction)) {
    // A loaded pointer has no node but its cell.
    if (hasOneNode || (holdsWideInteger(load->getType()) && !staysNumber(*load)))
      graph.flow(cellAt(load->getPointerOperand(), load->getType(), false), integers);
  } else if (isa<AtomicRMWInst>(instruction) || isa<AtomicCmpXchgInst>(instruction)) {
    visitStore(instruction.getOperand(0), instruction.getOperand(instruction.getNumOperands() - 1));
    if (mayBeAddress(&instruction))
      flow(readFrom(instruction.getOperand(0)), &instruction);
  } else if (const auto *exit = dyn_cast<ReturnInst>(&instruction)) {
    if (exit->getReturnValue())
      flow(exit->getReturnValue(), resultOf(*instruction.getFunction()));
  } else if (isa<GetElementPtrInst>(instruction)) {
    if (hasOneNode)
      flow(instruction.getOperand(0), integers);
  } else if (mayBeAddress(&instruction) && withoutCasts(&instruction) == &instruction &&
             !isa<CallBase>(instruction) && !isa<AllocaInst>(instruction) &&
             !isa<LandingPadInst>(instruction) &&
             !(isa<PtrToIntInst>(instruction) && staysNumber(instruction))) {
    for (const Use &operand : instruction.operands())
      flow(operand.get(), nodeOf(&instruction));
  }
}

} // namespace leofuzz::flow
