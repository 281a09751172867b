// The source's types, as leofuzz/_static/conditions/c_types.py reads them.
#include "conditions.h"

#include <llvm/BinaryFormat/Dwarf.h>

using namespace llvm;

namespace leofuzz {

// As the source can write it, so without unnamed and inline namespaces.
std::string qualifiedName(const DIScope *scope, StringRef name) {
  std::string text = name.str();
  for (; isa_and_nonnull<DINamespace, DIType>(scope); scope = scope->getScope()) {
    const auto *space = dyn_cast<DINamespace>(scope);
    if (!scope->getName().empty() && !(space && space->getExportSymbols()))
      text.insert(0, scope->getName().str() + "::");
  }
  return validText(text);
}

static std::string definitionKey(const DICompositeType &type) {
  return type.getIdentifier().empty() ? type.getName().str() : type.getIdentifier().str();
}

TypeTable::TypeTable(const DebugInfoFinder &finder) {
  for (const DIType *type : finder.types()) {
    const auto *record = dyn_cast<DICompositeType>(type);
    if (!record || record->isForwardDecl())
      continue;
    const DIType *&known = definitions.try_emplace(definitionKey(*record), record).first->second;
    if (known &&
        (known->getSizeInBits() != type->getSizeInBits() || known->getLine() != type->getLine()))
      known = nullptr;
  }
}

// A struct that is opaque in one file may be defined in another.
const DIType *TypeTable::definitionOf(const DIType *type) const {
  const auto *record = dyn_cast_or_null<DICompositeType>(type);
  const DIType *definition =
      record && record->isForwardDecl() ? definitions.lookup(definitionKey(*record)) : nullptr;
  return definition ? definition : type;
}

int64_t TypeTable::idOf(const DIType *type) {
  static constexpr unsigned aliasTags[] = {dwarf::DW_TAG_typedef, dwarf::DW_TAG_const_type,
                                           dwarf::DW_TAG_volatile_type, dwarf::DW_TAG_restrict_type,
                                           dwarf::DW_TAG_atomic_type};
  StringRef name; // an unnamed struct goes by its typedef
  for (; type && is_contained(aliasTags, type->getTag());
       type = cast<DIDerivedType>(type)->getBaseType())
    name = type->getName().empty() ? name : type->getName();
  type = definitionOf(type);
  const auto [entry, isNew] = ids.try_emplace(type, types.size());
  if (isNew)
    types.emplace_back(type, type && !type->getName().empty() ? type->getName() : name);
  return entry->second;
}

static StringRef basicKind(const DIBasicType &type) {
  switch (type.getEncoding()) {
  case dwarf::DW_ATE_boolean:
    return "bool";
  case dwarf::DW_ATE_signed:
  case dwarf::DW_ATE_signed_char:
    return "signed";
  case dwarf::DW_ATE_unsigned:
  case dwarf::DW_ATE_unsigned_char:
  case dwarf::DW_ATE_UTF:
    return "unsigned";
  default:
    const StringRef name = type.getName();
    return name == "float" || name == "double" || name == "long double" ? "real" : "other";
  }
}

json::Object TypeTable::describeComposite(const DICompositeType &type) {
  if (type.getTag() == dwarf::DW_TAG_enumeration_type)
    return type.getBaseType() ? json::Object{{"kind", "enum"}, {"target", idOf(type.getBaseType())}}
                              : json::Object{{"kind", "unsigned"}};
  json::Array parts;
  if (type.getTag() == dwarf::DW_TAG_array_type) {
    for (const DINode *element : type.getElements()) {
      const auto *range = dyn_cast<DISubrange>(element);
      const auto *count =
          range ? dyn_cast_or_null<ConstantAsMetadata>(range->getRawCountNode()) : nullptr;
      parts.push_back(count ? cast<ConstantInt>(count->getValue())->getSExtValue() : -1);
    }
    return json::Object{
        {"kind", "array"}, {"target", idOf(type.getBaseType())}, {"counts", std::move(parts)}};
  }
  for (const DINode *element : type.getElements()) {
    const auto *member = dyn_cast<DIDerivedType>(element);
    const bool isPart = member && (member->getTag() == dwarf::DW_TAG_member ||
                                   member->getTag() == dwarf::DW_TAG_inheritance);
    if (isPart && !member->isStaticMember() && !member->isVirtual() &&
        member->getName().find("_vptr") != 0)
      parts.push_back(json::Array{validText(member->getName()), idOf(member->getBaseType()),
                                  member->getOffsetInBits(),
                                  member->isBitField() ? member->getSizeInBits() : 0});
  }
  return json::Object{{"kind", type.isForwardDecl() ? "opaque" : "record"},
                      {"members", std::move(parts)}};
}

json::Object TypeTable::describe(const DIType *type, StringRef name) {
  if (!type)
    return json::Object{{"kind", "void"}, {"name", "void"}};
  json::Object facts{{"kind", "other"}};
  if (const auto *basic = dyn_cast<DIBasicType>(type)) {
    facts["kind"] = basicKind(*basic);
  } else if (const auto *composite = dyn_cast<DICompositeType>(type)) {
    facts = describeComposite(*composite);
  } else if (const auto *derived = dyn_cast<DIDerivedType>(type);
             derived && type->getTag() != dwarf::DW_TAG_ptr_to_member_type) {
    facts["kind"] = type->getTag() == dwarf::DW_TAG_pointer_type ? "pointer" : "reference";
    facts["target"] = idOf(derived->getBaseType());
  }
  facts["name"] = isa<DISubroutineType>(type) ? "function" : validText(name);
  facts["size"] = type->getSizeInBits() / 8;
  return facts;
}

json::Array TypeTable::describeAll() {
  json::Array all;
  while (all.size() < types.size()) { // which grows meanwhile
    const auto [type, name] = types[all.size()];
    all.push_back(describe(type, name));
  }
  return all;
}

} // namespace leofuzz
