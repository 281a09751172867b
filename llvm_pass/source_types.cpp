#include "source_types.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>

#include <optional>

using namespace llvm;

namespace leofuzz::flow {

static bool hasTag(const DIType *type, std::initializer_list<unsigned> tags) {
  return type && is_contained(tags, type->getTag());
}

static const DIType *bare(const DIType *type) {
  while (hasTag(type, {dwarf::DW_TAG_typedef, dwarf::DW_TAG_const_type, dwarf::DW_TAG_atomic_type,
                       dwarf::DW_TAG_volatile_type, dwarf::DW_TAG_restrict_type}))
    type = cast<DIDerivedType>(type)->getBaseType();
  return type;
}

// An array is taken for its element.
static const DIType *element(const DIType *type) {
  type = bare(type);
  return hasTag(type, {dwarf::DW_TAG_array_type})
             ? element(cast<DICompositeType>(type)->getBaseType())
             : type;
}

static bool isPointer(const DIType *type) {
  return hasTag(type, {dwarf::DW_TAG_pointer_type, dwarf::DW_TAG_reference_type,
                       dwarf::DW_TAG_rvalue_reference_type});
}

bool isRecord(const DIType *type) {
  return hasTag(type,
                {dwarf::DW_TAG_structure_type, dwarf::DW_TAG_class_type, dwarf::DW_TAG_union_type});
}

// Base classes and the pointer to the virtual table are among them.
static SmallVector<const DIDerivedType *, 8> membersOf(const DIType &record) {
  SmallVector<const DIDerivedType *, 8> members;
  for (const DINode *part : cast<DICompositeType>(record).getElements())
    if (const auto *member = dyn_cast_or_null<DIDerivedType>(part))
      if (hasTag(member, {dwarf::DW_TAG_member, dwarf::DW_TAG_inheritance}) &&
          !member->isStaticMember())
        members.push_back(member);
  return members;
}

const DIType *pointeeOf(const DIType *pointer) {
  pointer = bare(pointer);
  return isPointer(pointer) ? element(cast<DIDerivedType>(pointer)->getBaseType()) : nullptr;
}

static const DIType *declaredType(const AllocaInst &variable) {
  const auto declarations = declarationsOf(variable);
  if (declarations.empty() || declarations[0]->getExpression()->getNumElements() > 0)
    return nullptr;
  return element(declarations[0]->getVariable()->getType());
}

static const DIType *declaredType(const GlobalVariable &variable) {
  SmallVector<DIGlobalVariableExpression *, 1> declarations;
  variable.getDebugInfo(declarations);
  return declarations.empty() ? nullptr : element(declarations[0]->getVariable()->getType());
}

// A cast leaves no trace in the IR, but for a size that differs from the declared type's.
static const DIType *typeOfElement(const GEPOperator &address, const DataLayout &layout) {
  const DIType *type = typeAt(address.getPointerOperand(), layout);
  Type *source = address.getSourceElementType();
  for (unsigned operand = 2; type; ++operand) {
    if (!source->isArrayTy() && type->getSizeInBits() != layout.getTypeAllocSizeInBits(source))
      return nullptr;
    if (operand >= address.getNumOperands())
      return type;
    const unsigned index = memberIndex(source, address.getOperand(operand));
    if (auto *record = dyn_cast<StructType>(source)) {
      if (!isRecord(type) || hasTag(type, {dwarf::DW_TAG_union_type}))
        return nullptr;
      const uint64_t bits = layout.getStructLayout(record)->getElementOffsetInBits(index);
      const DIType *member = nullptr;
      for (const DIDerivedType *candidate : membersOf(*type))
        if (candidate->getOffsetInBits() == bits)
          member = element(candidate->getBaseType());
      type = member;
    }
    source = source->getContainedType(index);
  }
  return nullptr;
}

const DIType *typeAt(const Value *address, const DataLayout &layout) {
  address = withoutCasts(address);
  if (const auto *local = dyn_cast<AllocaInst>(address))
    return declaredType(*local);
  if (const auto *global = dyn_cast<GlobalVariable>(address))
    return declaredType(*global);
  if (const auto *load = dyn_cast<LoadInst>(address))
    return pointeeOf(typeAt(load->getPointerOperand(), layout));
  if (const auto *part = dyn_cast<GEPOperator>(address))
    return typeOfElement(*part, layout);
  const auto *call = dyn_cast<CallBase>(address);
  const Function *callee = call ? directCallee(*call) : nullptr;
  const DISubprogram *source = callee ? callee->getSubprogram() : nullptr;
  if (!source || !source->getType() || source->getType()->getTypeArray().size() == 0)
    return nullptr;
  return pointeeOf(source->getType()->getTypeArray()[0]);
}

bool pointsToData(const Value *variable) {
  const auto *local = dyn_cast<AllocaInst>(variable);
  const DIType *pointee = local ? pointeeOf(declaredType(*local)) : nullptr;
  return isRecord(pointee) || isPointer(pointee);
}

static bool mayDeriveFrom(const DICompositeType &derived, const DICompositeType &base,
                          bool atAnyOffset) {
  if (&derived == &base || derived.isForwardDecl() ||
      (!base.getIdentifier().empty() && derived.getIdentifier() == base.getIdentifier()))
    return true;
  return any_of(membersOf(derived), [&](const DIDerivedType *member) {
    const auto *parent = dyn_cast_or_null<DICompositeType>(bare(member->getBaseType()));
    return hasTag(member, {dwarf::DW_TAG_inheritance}) &&
           (atAnyOffset || member->isVirtual() || member->getOffsetInBits() == 0) &&
           (!parent || mayDeriveFrom(*parent, base, atAnyOffset));
  });
}

static const DICompositeType *classOf(const Function *method) {
  const DISubprogram *source = method ? method->getSubprogram() : nullptr;
  return dyn_cast_or_null<DICompositeType>(source ? source->getScope() : nullptr);
}

// A base class at another offset has a table of its own, whose thunks move `this` and call on.
static const DICompositeType *classBehind(const Function &thunk) {
  for (const Instruction &instruction : instructions(thunk))
    if (const auto *call = dyn_cast<CallBase>(&instruction))
      if (const DICompositeType *owner = classOf(directCallee(*call)))
        return thunk.isVarArg() ? nullptr : owner; // that thunk may be a copy of the whole method
  return nullptr;
}

bool mayBeMethodOf(const DIType *declared, const Function &method) {
  const auto *type = dyn_cast_or_null<DICompositeType>(declared);
  // A type without a virtual table is not the object's, but that of what holds the object.
  if (!type || !type->getVTableHolder())
    return true;
  const StringRef kind = method.getName().take_front(4);
  if (kind == "_ZTv" || kind == "_ZTc") // through a virtual base, a sibling's method may be meant
    return true;
  const bool isThunk = kind == "_ZTh";
  const DICompositeType *owner = isThunk ? classBehind(method) : classOf(&method);
  return !owner || mayDeriveFrom(*owner, *type, isThunk) || mayDeriveFrom(*type, *owner, isThunk);
}

// As Fields computes it, of the pointers up to `last`. None where the IR's layout may differ.
static std::optional<uint64_t> digest(const DIType *type, uint64_t offset, uint64_t last) {
  type = element(type);
  if (offset > last || !(isPointer(type) || isRecord(type)))
    return 0;
  if (isPointer(type))
    return pointerDigest(offset);
  if (hasTag(type, {dwarf::DW_TAG_union_type}) || type->isForwardDecl())
    return std::nullopt;
  uint64_t sum = 0;
  for (const DIDerivedType *member : membersOf(*type)) {
    const auto part = digest(member->getBaseType(), offset + member->getOffsetInBits() / 8, last);
    if (!part || member->isVirtual())
      return std::nullopt;
    sum += *part;
  }
  return sum;
}

void FunctionFields::visit(const DIType *type, Field field) {
  type = element(type);
  if (isPointer(type)) {
    const DIType *pointee = pointeeOf(type);
    if (!pointee || isa<DISubroutineType>(pointee)) // what a void * points to is not looked into
      found.push_back(field);
    else
      visit(pointee, firstField);
  } else if (isRecord(type) && seen.insert(type).second) {
    pending.push_back(cast<DICompositeType>(type));
  }
}

void FunctionFields::visitMembers(const DICompositeType &record) {
  // In C that is an opaque handle. C++ leaves out a class that another file describes.
  if (record.isForwardDecl() && !record.getIdentifier().empty())
    hasAllLayouts = false;
  for (const DIDerivedType *member : membersOf(record)) {
    const uint64_t offset = member->getOffsetInBits() / 8;
    const bool needsDigest = offset > secondWord.first && isPointer(element(member->getBaseType()));
    visit(member->getBaseType(),
          {offset, needsDigest ? digest(&record, 0, offset).value_or(anyLayout) : 0});
  }
}

std::vector<Field> FunctionFields::add(const DIType *type) {
  visit(type, firstField);
  while (!pending.empty()) {
    const DICompositeType *record = pending.back();
    pending.pop_back();
    visitMembers(*record);
  }
  return std::exchange(found, {});
}

} // namespace leofuzz::flow
