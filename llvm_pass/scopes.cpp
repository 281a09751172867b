// The job `scopes`: what each condition can name. leofuzz/_static/conditions/scopes.py has the
// records of the answer. The request is
//
//   [[NAME...], [[[BLOCK, FILE, LINE, FIRST, LAST]...]...]]
//
// with the names that the conditions have, and the copies of each one's line. Of the globals, only
// those names get their types.
#include "conditions.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/InstIterator.h>

#include <map>

using namespace llvm;

namespace leofuzz {
namespace {

// A static variable or an enumerator that is declared in a function.
struct LocalStatic {
  const DILocalScope *scope;
  unsigned line;
  json::Object facts;
};

const DILocalScope *outerScope(const DILocalScope *scope) {
  return dyn_cast_or_null<DILocalScope>(scope->getScope());
}

// clang gives a static variable its function's scope, so its block has to be told by the lines.
const DILocalScope *blockAround(const Function &function, const LocalStatic &entry) {
  const DILocalScope *found = entry.scope;
  unsigned start = 0;
  for (const Instruction &instruction : instructions(function))
    for (const DILocation *at = instruction.getDebugLoc().get(); at; at = at->getInlinedAt()) {
      if (at->getLine() < entry.line || at->getScope()->getSubprogram() != entry.scope)
        continue;
      for (const DILocalScope *scope = at->getScope(); scope; scope = outerScope(scope))
        if (const auto *block = dyn_cast<DILexicalBlock>(scope))
          if (block->getLine() <= entry.line && block->getLine() > start)
            found = block, start = block->getLine();
    }
  return found;
}

class ScopeWriter {
public:
  ScopeWriter(const ProgramIndex &programIndex, const DebugInfoFinder &finder,
              const json::Array &names)
      : index(programIndex), types(finder) {
    for (const json::Value &name : names)
      wanted.insert(textIn(name));
    for (const DICompileUnit *unit : index.module.debug_compile_units())
      units.try_emplace(unit, units.size());
    int64_t number = 0;
    for (const GlobalVariable &global : index.module.globals()) {
      SmallVector<DIGlobalVariableExpression *, 1> entries;
      global.getDebugInfo(entries);
      for (const DIGlobalVariableExpression *entry : entries)
        globals[entry->getVariable()] = number;
      ++number;
    }
    for (const DIType *type : finder.types())
      if (wanted.contains(type->getName()))
        addType(*type);
  }

  void addUnit(const DICompileUnit &unit, bool hasSite) {
    for (const DIGlobalVariableExpression *entry : unit.getGlobalVariables())
      if (const DIGlobalVariable &each = *entry->getVariable();
          hasSite || !each.isLocalToUnit() || wanted.contains(each.getName()))
        addGlobal(each, *entry->getExpression(), unit);
    for (const DICompositeType *type : unit.getEnumTypes())
      for (const DINode *element : type->getElements())
        if (const auto *each = dyn_cast<DIEnumerator>(element))
          if (hasSite || wanted.contains(each->getName()))
            addEnumerator(*each, *type, unit);
  }

  json::Object describe(const ConditionSite &site) {
    const DISubprogram *subprogram = site.location->getScope()->getSubprogram();
    json::Array prefixes;
    for (const DIScope *scope = subprogram->getScope(); scope; scope = scope->getScope())
      prefixes.push_back(qualifiedName(scope, ""));
    return json::Object{{"block", index.idOf(site.copy.block)},
                        {"point", positionOf(*site.point)},
                        {"file", site.copy.file},
                        {"line", site.copy.line},
                        {"function", qualifiedName(subprogram->getScope(), subprogram->getName())},
                        {"owner", index.idOf(site.point->getFunction())},
                        {"unit", units.lookup(subprogram->getUnit())},
                        {"prefixes", std::move(prefixes)},
                        {"locals", localsAt(site)}};
  }

  json::Object answer(json::Array sites) {
    json::Array defined;
    for (const Function &function : index.module)
      if (!function.isDeclarationForLinker() && wanted.contains(function.getName()))
        defined.push_back(validText(function.getName()));
    return json::Object{{"sites", std::move(sites)},
                        {"globals", std::move(symbols)},
                        {"type_names", std::move(typeNames)},
                        {"functions", std::move(defined)},
                        {"types", types.describeAll()}};
  }

private:
  static int64_t positionOf(const Instruction &instruction) {
    return std::distance(instruction.getParent()->begin(), instruction.getIterator());
  }

  json::Object symbol(const DIScope *scope, StringRef name, const DIType *type) {
    return json::Object{{"name", qualifiedName(scope, name)},
                        {"type", wanted.contains(name) ? types.idOf(type) : -1}};
  }

  void add(json::Object facts, const DIScope *scope, unsigned line) {
    if (const auto *local = dyn_cast_or_null<DILocalScope>(scope))
      statics[local->getSubprogram()].push_back({local, line, std::move(facts)});
    else
      symbols.push_back(std::move(facts));
  }

  void addType(const DIType &type) {
    const auto *member = dyn_cast<DIDerivedType>(&type);
    json::Object facts = symbol(type.getScope(), type.getName(), &type);
    if (member && member->isStaticMember()) {
      const auto *value = dyn_cast_or_null<ConstantInt>(member->getConstant());
      if (!value)
        return;
      facts["type"] = types.idOf(member->getBaseType());
      facts["value"] = toString(value->getValue(), 10, false);
      symbols.push_back(std::move(facts));
    } else if (type.getTag() != dwarf::DW_TAG_member) {
      facts["is_tag"] = isa<DICompositeType>(type);
      facts["line"] = type.getLine();
      typeNames.push_back(std::move(facts));
    }
  }

  void addGlobal(const DIGlobalVariable &variable, const DIExpression &place,
                 const DICompileUnit &unit) {
    if (variable.getName().empty()) // a string literal
      return;
    const DIDerivedType *member = variable.getStaticDataMemberDeclaration();
    const DIScope *scope = member ? member->getScope() : variable.getScope();
    json::Object facts = symbol(scope, variable.getName(), variable.getType());
    facts["unit"] = units.lookup(&unit);
    facts["is_external"] = !variable.isLocalToUnit();
    if (const auto found = globals.find(&variable);
        found != globals.end() && place.getNumElements() == 0)
      facts["address"] = json::Array{"global", found->second, 0};
    else if (place.getNumElements() == 3 && place.getElement(0) == dwarf::DW_OP_constu)
      facts["value"] = utostr(place.getElement(1));
    add(std::move(facts), scope, variable.getLine());
  }

  void addEnumerator(const DIEnumerator &enumerator, const DICompositeType &type,
                     const DICompileUnit &unit) {
    const bool isScoped = type.getFlags() & DINode::FlagEnumClass;
    for (const DIScope *scope : std::initializer_list<const DIScope *>{&type, type.getScope()}) {
      if (scope == &type ? type.getName().empty() : isScoped)
        continue;
      json::Object facts = symbol(scope, enumerator.getName(), &type);
      facts["unit"] = units.lookup(&unit);
      facts["value"] = toString(enumerator.getValue(), 10, !enumerator.isUnsigned());
      facts["is_enumerator"] = true;
      add(std::move(facts), type.getScope(), type.getLine());
    }
  }

  // A variable of the line's own statement has a value only if code that uses it has run.
  static StringRef stateOf(const DILocalVariable &variable, const Value *address,
                           const ConditionSite &site, const DominatorTree &tree) {
    if (variable.isParameter() || variable.getFile() != site.location->getFile() ||
        variable.getLine() < site.copy.first)
      return "set";
    if (variable.getLine() > site.copy.last)
      return "later";
    auto hasRun = [&](const User *user) {
      const auto *use = cast<Instruction>(user);
      return !isa<BitCastInst>(use) && !use->isLifetimeStartOrEnd() &&
             tree.dominates(use, site.point);
    };
    return address && any_of(address->users(), hasRun) ? "set" : "unset";
  }

  // Null if it is nowhere in memory at the site.
  json::Value addressOf(const Value &address, const DIExpression &place, const ConditionSite &site,
                        const DominatorTree &tree) const {
    const auto *instruction = dyn_cast<Instruction>(&address);
    if (instruction && !tree.dominates(instruction, site.point))
      return nullptr;
    json::Array way = instruction ? json::Array{"local", index.idOf(instruction->getParent()),
                                                positionOf(*instruction)}
                                  : json::Array{"argument", cast<Argument>(address).getArgNo(), 0};
    for (const auto &step : place.expr_ops())
      if (step.getOp() == dwarf::DW_OP_deref)
        way.push_back("load");
      else if (step.getOp() == dwarf::DW_OP_plus_uconst)
        way.push_back(step.getArg(0));
      else
        return nullptr;
    return way;
  }

  // The innermost first.
  json::Array localsAt(const ConditionSite &site) {
    Function &function = *site.point->getFunction();
    const DISubprogram *subprogram = site.location->getScope()->getSubprogram();
    const DominatorTree tree(function);
    std::map<const DILocalScope *, json::Array> byScope;
    SmallPtrSet<const DILocalVariable *, 16> seen;
    auto addLocal = [&](const DILocalVariable &variable, const Value *address, json::Value way) {
      const StringRef name = variable.getName();
      if (!name.empty() && (!variable.isArtificial() || name.find("__") != 0) &&
          seen.insert(&variable).second)
        byScope[variable.getScope()->getNonLexicalBlockFileScope()].push_back(
            json::Object{{"name", validText(name)},
                         {"type", types.idOf(variable.getType())},
                         {"line", variable.getLine()},
                         {"state", stateOf(variable, address, site, tree)},
                         {"address", std::move(way)}});
    };
    auto addDeclared = [&](const Value &address) {
      for (const auto *record : declarationsOf(address))
        if (record->getDebugLoc().getInlinedAt() == site.location->getInlinedAt())
          addLocal(*record->getVariable(), &address,
                   addressOf(address, *record->getExpression(), site, tree));
    };
    for_each(function.args(), addDeclared);
    for_each(instructions(function), addDeclared);
    for (const DINode *node : subprogram->getRetainedNodes()) // the optimiser has had them
      if (const auto *variable = dyn_cast<DILocalVariable>(node))
        addLocal(*variable, nullptr, nullptr);
    for (const LocalStatic &entry : statics[subprogram])
      if (entry.line <= site.copy.last)
        byScope[blockAround(function, entry)].push_back(json::Object(entry.facts));
    json::Array locals;
    for (const DILocalScope *scope = site.location->getScope(); scope; scope = outerScope(scope))
      for (json::Value &each : byScope[scope])
        locals.push_back(std::move(each));
    return locals;
  }

  const ProgramIndex &index;
  TypeTable types;
  StringSet<> wanted;
  DenseMap<const DICompileUnit *, int64_t> units;
  DenseMap<const DIGlobalVariable *, int64_t> globals;
  std::map<const DISubprogram *, std::vector<LocalStatic>> statics;
  json::Array symbols, typeNames;
};

} // namespace

void exportScopes(const ProgramIndex &index, StringRef path) {
  const json::Value request = readRequest(path);
  std::vector<std::vector<ConditionSite>> places;
  SmallPtrSet<const DICompileUnit *, 8> unitsWithSites;
  for (const json::Value &place : listIn(listIn(request)[1])) {
    std::vector<LineCopy> copies;
    for (const json::Value &copy : listIn(place)) {
      auto field = [&](size_t at) { return static_cast<unsigned>(numberIn(listIn(copy)[at])); };
      copies.push_back({index.blocks.at(field(0)), field(1), field(2), field(3), field(4)});
    }
    for (const ConditionSite &site : places.emplace_back(conditionSites(index, copies)))
      unitsWithSites.insert(site.location->getScope()->getSubprogram()->getUnit());
  }
  DebugInfoFinder finder;
  finder.processModule(index.module);
  ScopeWriter writer(index, finder, listIn(listIn(request)[0]));
  for (const DICompileUnit *unit : index.module.debug_compile_units())
    writer.addUnit(*unit, unitsWithSites.contains(unit));
  json::Array all;
  for (const auto &sites : places) {
    json::Array described;
    for (const ConditionSite &site : sites)
      described.push_back(writer.describe(site));
    all.push_back(std::move(described));
  }
  writeAnswer(path, writer.answer(std::move(all)));
}

} // namespace leofuzz
