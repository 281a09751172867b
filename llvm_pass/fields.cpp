#include "fields.h"

#include <llvm/ADT/Hashing.h>

using namespace llvm;

namespace leofuzz::flow {

bool holdsPointer(Type *type) {
  return type->isPointerTy() || any_of(type->subtypes(), holdsPointer);
}

bool holdsWideInteger(Type *type) {
  if (type->isIntegerTy())
    return type->getIntegerBitWidth() >= 64;
  return !type->isPointerTy() && any_of(type->subtypes(), holdsWideInteger);
}

const Value *withoutCasts(const Value *value) {
  if (const auto *alias = dyn_cast<GlobalAlias>(value))
    return withoutCasts(alias->getAliasee());
  if (const auto *cast = dyn_cast<BitCastOperator>(value); cast && cast->getType()->isPointerTy())
    return withoutCasts(cast->getOperand(0));
#if LLVM_VERSION_MAJOR >= 16
  if (const auto *call = dyn_cast<IntrinsicInst>(value))
    if (call->getIntrinsicID() == Intrinsic::threadlocal_address)
      return withoutCasts(call->getArgOperand(0));
#endif
  return value;
}

static Type *withoutArrays(Type *type) {
  return type->isArrayTy() ? withoutArrays(type->getArrayElementType()) : type;
}

static bool isNameless(Type *type) {
  const auto *record = dyn_cast<StructType>(type);
  return record && record->isLiteral();
}

bool addsBytes(const Value *address) {
  const auto *element = dyn_cast<GetElementPtrInst>(withoutCasts(address));
  return element && element->getSourceElementType()->isIntegerTy(8) &&
         !element->hasAllZeroIndices();
}

unsigned memberIndex(const Type *aggregate, const Value *operand) {
  return aggregate->isStructTy() ? cast<Constant>(operand)->getUniqueInteger().getZExtValue() : 0;
}

// Whether an address comes from arithmetic, here or by way of a few local variables.
static bool isComputed(const Value *address, unsigned variables = 2) {
  address = withoutCasts(address);
  if (const auto *choice = dyn_cast<PHINode>(address); choice && variables > 0)
    return any_of(choice->incoming_values(),
                  [&](const Use &arm) { return isComputed(arm.get(), variables - 1); });
  const auto *load = dyn_cast<LoadInst>(address);
  if (!load || variables == 0 || !isa<AllocaInst>(load->getPointerOperand()))
    return isa<IntToPtrInst>(address) || addsBytes(address);
  return any_of(load->getPointerOperand()->users(), [&](const User *user) {
    const auto *store = dyn_cast<StoreInst>(user);
    return store && isComputed(store->getValueOperand(), variables - 1);
  });
}

// va_arg reads where a pointer in the va_list says: among the saved registers, or on the stack.
static const Value *variadicListOf(const Value *address) {
  if (const auto *choice = dyn_cast<PHINode>(address))
    address = choice->getIncomingValue(choice->getNumIncomingValues() - 1);
  const auto *load = dyn_cast<LoadInst>(withoutCasts(address));
  const auto *member = load ? dyn_cast<GEPOperator>(load->getPointerOperand()) : nullptr;
  const auto *type = member ? dyn_cast<StructType>(member->getSourceElementType()) : nullptr;
  // By its members, as llvm-link may have merged it with a type of another name.
  const bool isList =
      type && type->getNumElements() == 4 &&
      all_of(type->elements().take_front(2), [](Type *t) { return t->isIntegerTy(32); }) &&
      all_of(type->elements().take_back(2), [](Type *t) { return t->isPointerTy(); });
  // Only va_arg steps on from the address that it has loaded, and stores that in the same member.
  const bool stepsOn =
      isList && any_of(member->users(), [](const User *user) { return isa<StoreInst>(user); });
  return stepsOn ? member->getPointerOperand() : nullptr;
}

// An array whose elements' initialisers differ in type is written <{ first, second, [n x rest] }>.
bool Fields::isArray(Type *type) const {
  if (!isNameless(type) || !cast<StructType>(type)->isPacked() || type->subtypes().empty())
    return type->isArrayTy() || type->isVectorTy();
  auto elementBytes = [&](Type *part) { return layout.getTypeAllocSize(withoutArrays(part)); };
  return all_of(type->subtypes(), [&](Type *part) {
    return elementBytes(part) == elementBytes(type->subtypes().front());
  });
}

bool Fields::hasDoubtfulLayout(Type *aggregate, unsigned index) const {
  return isNameless(aggregate) && !isArray(aggregate) &&
         any_of(aggregate->subtypes().take_front(index),
                [](Type *member) { return isNameless(withoutArrays(member)); });
}

uint64_t pointerDigest(uint64_t offset) { return hash_value(offset); }

uint64_t Fields::digest(Type *type, uint64_t offset) const {
  if (type->isPointerTy())
    return pointerDigest(offset);
  if (isArray(type))
    return digest(type->subtypes().front(), offset);
  uint64_t sum = 0;
  if (auto *record = dyn_cast<StructType>(type))
    for (unsigned index = 0; index < record->getNumElements(); ++index)
      sum += digest(record->getElementType(index),
                    offset + layout.getStructLayout(record)->getElementOffset(index));
  return sum;
}

Field Fields::fieldOf(StructType *type, unsigned index) {
  std::vector<Field> &fields = fieldsByType[type];
  uint64_t before = 0;
  for (unsigned member = fields.size(); member < type->getNumElements(); ++member) {
    const uint64_t offset = layout.getStructLayout(type)->getElementOffset(member);
    Type *inner = type->getElementType(member);
    before += digest(inner, offset);
    while (isArray(inner))
      inner = inner->subtypes().front();
    if (inner->isPointerTy())
      fields.emplace_back(offset, offset <= secondWord.first ? 0 : before);
    else if (offset > 0 && inner->isIntegerTy(64))
      fields.emplace_back(offset, 1);
    else
      fields.push_back(firstField);
  }
  return fields[index];
}

void Fields::enter(Place &place, unsigned index) {
  place.isElement = isArray(place.type);
  if (!place.isElement)
    place.field = fieldOf(cast<StructType>(place.type), index);
  place.type = place.type->getContainedType(place.type->isStructTy() ? index : 0);
}

// Moves to the outermost part that starts at a byte offset. False if there is none.
bool Fields::seek(Place &place, uint64_t offset) {
  while (offset > 0) {
    if (!place.type->isAggregateType() || !place.type->isSized())
      return false;
    if (auto *record = dyn_cast<StructType>(place.type)) {
      const StructLayout *members = layout.getStructLayout(record);
      if (offset >= members->getSizeInBytes())
        return false;
      const unsigned index = members->getElementContainingOffset(offset);
      offset -= members->getElementOffset(index);
      enter(place, index);
    } else {
      enter(place, 0);
      offset %= std::max<uint64_t>(layout.getTypeAllocSize(place.type), 1);
    }
  }
  return true;
}

static void forgetType(Place &place) {
  if (place.field != firstField)
    place.reinterpreted.push_back(place.field);
  place.field = firstField;
  place.type = nullptr;
}

// The code takes what is at `place` for a `type`: it is that, starts with that, or was cast.
void Fields::view(Place &place, Type *type) {
  while (place.type && place.type != type && place.type->isAggregateType() &&
         !place.type->subtypes().empty())
    enter(place, 0);
  const bool isRow = withoutArrays(type)->isPointerTy() || withoutArrays(type)->isIntegerTy(64);
  if (!isRow)
    place.isAnyField = false;
  else if (place.type && !place.isElement && !(place.type == type && type->isArrayTy()))
    place.isAnyField = true; // a struct's members, indexed like an array
  if (place.type != type && !(isRow && place.isElement))
    forgetType(place);
  place.type = type;
}

Place Fields::placeOfElement(const GEPOperator &address) {
  Type *source = address.getSourceElementType();
  APInt offset(64, 0);
  if (isa<Constant>(address) && address.hasAllConstantIndices() &&
      (source->isIntegerTy(8) || isNameless(source))) {
    Place place = placeOf(address.stripAndAccumulateConstantOffsets(layout, offset, true));
    if (!place.type || !seek(place, offset.getZExtValue())) {
      forgetType(place);
      place.isAnyField = true;
    }
    return place;
  }
  Place place = placeOf(address.getPointerOperand());
  if (source->isIntegerTy(8) || isNameless(source)) {
    forgetType(place);
    if (isNameless(source) && layout.getTypeAllocSize(source) <= 16)
      place.reinterpreted.push_back(secondWord);
    else
      place.isAnyField |= !address.hasAllZeroIndices();
    return place;
  }
  view(place, source);
  if (address.getNumIndices() <= 1 && source->isStructTy())
    place.type = nullptr; // as in `header + 1`, where something else may follow
  else if (address.getNumIndices() <= 1)
    place.isElement = true;
  for (unsigned operand = 2; operand < address.getNumOperands(); ++operand)
    enter(place, memberIndex(place.type, address.getOperand(operand)));
  return place;
}

Place Fields::placeOf(const Value *address) {
  address = withoutCasts(address);
  if (const auto *element = dyn_cast<GEPOperator>(address))
    if (element->getType()->isPointerTy())
      return placeOfElement(*element);
  Place place;
  place.object = address;
  if (const Value *list = variadicListOf(address))
    return {list, nullptr, variadicField, false, false, {}};
  if (const auto *global = dyn_cast<GlobalVariable>(address))
    place.type = global->getValueType();
  else if (const auto *local = dyn_cast<AllocaInst>(address))
    place.type = local->isArrayAllocation() ? nullptr : local->getAllocatedType();
  else
    place.isAnyField = isComputed(address);
  return place;
}

} // namespace leofuzz::flow
