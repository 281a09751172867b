#include "variables.h"

#include "fields.h"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace leofuzz {

static bool isKnown(const Variable &variable) { return std::get<0>(variable) != nullptr; }

static Variable pointee(const Variable &pointer) {
  const auto &[owner, member, pointers] = pointer;
  return {owner, member, pointers + 1};
}

Variables::Variables(Module &module) : layout(module.getDataLayout()) {
  for (Function &function : module) {
    if (!canInstrument(function) || function.hasFnAttribute(dormantAttribute))
      continue;
    for (Instruction &instruction : instructions(function)) {
      if (auto *store = dyn_cast<StoreInst>(&instruction))
        accesses[at(store->getPointerOperand())].stores.push_back(store);
      else if (auto *load = dyn_cast<LoadInst>(&instruction))
        accesses[at(load->getPointerOperand())].loads.push_back(load);
      else if (const auto *call = dyn_cast<CallBase>(&instruction))
        addAliases(*call);
    }
  }
}

// Unoptimised code first stores each parameter in a local.
void Variables::addAliases(const CallBase &call) {
  const Function *callee = directCallee(call);
  if (!callee || callee->isDeclaration())
    return;
  for (const auto &[parameter, argument] : zip(callee->args(), call.args())) {
    if (!argument->getType()->isPointerTy() || !parameter.hasOneUse())
      continue;
    if (const auto *store = dyn_cast<StoreInst>(*parameter.user_begin()))
      accesses[at(argument)].aliases.push_back(pointee(at(store->getPointerOperand())));
  }
}

// A constant address need not spell out the members that it passes.
Variable Variables::within(const GlobalVariable &global, uint64_t offset) const {
  Variable variable{&global, 0, 0};
  for (Type *type = global.getValueType(); type->isAggregateType() && type->isSized();) {
    const uint64_t size = layout.getTypeAllocSize(type);
    auto *record = dyn_cast<StructType>(type);
    if (size == 0)
      break;
    offset %= size;
    const StructLayout *members = record ? layout.getStructLayout(record) : nullptr;
    const unsigned member = members ? members->getElementContainingOffset(offset) : 0;
    if (members) {
      offset -= members->getElementOffset(member);
      variable = {record, member, 0};
    }
    type = type->getContainedType(member);
  }
  return variable;
}

Variable Variables::at(const Value *address) const {
  address = flow::withoutCasts(address);
  if (isa<Constant>(address) && address->getType()->isPointerTy()) {
    APInt offset(layout.getIndexTypeSizeInBits(address->getType()), 0);
    const Value *base = address->stripAndAccumulateConstantOffsets(layout, offset, true);
    const auto *global = dyn_cast<GlobalVariable>(base);
    return global ? within(*global, offset.getZExtValue()) : Variable{};
  }
  if (const auto *element = dyn_cast<GEPOperator>(address)) {
    Variable member{};
    for (auto step = gep_type_begin(element); step != gep_type_end(element); ++step)
      if (StructType *record = step.getStructTypeOrNull(); record && !record->isLiteral())
        member = {record, flow::memberIndex(record, step.getOperand()), 0};
    return isKnown(member) ? member : at(element->getPointerOperand());
  }
  if (const auto *frozen = dyn_cast<FreezeInst>(address)) // in a target's condition
    return at(frozen->getOperand(0));
  if (const auto *load = dyn_cast<LoadInst>(address))
    return pointee(at(load->getPointerOperand()));
  return isa<AllocaInst>(address) ? Variable{address, 0, 0} : Variable{};
}

const Accesses &Variables::accessesOf(const Variable &variable) const {
  static const Accesses none;
  const auto found = accesses.find(variable);
  return found == accesses.end() || !isKnown(variable) ? none : found->second;
}

} // namespace leofuzz
