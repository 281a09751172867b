// Copies each unit into a module of its own. What it uses of the other units comes in as:
//
//   a small function   a copy to inline: available_externally, or internal if it is in no unit
//   a variable         available_externally, with its value if it is a constant
//   anything else      a declaration
//
// Comdats are dropped, since their members may part. Those are weak, which does as well.
#include "units.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <deque>

using namespace llvm;

namespace leofuzz {
namespace {

void hide(GlobalValue &symbol, const Twine &name) {
  symbol.setName(name + ".leofuzz"); // a library may have a namesake
  symbol.setLinkage(GlobalValue::ExternalLinkage);
  symbol.setVisibility(GlobalValue::HiddenVisibility);
}

// The empty string has no data of its own.
bool isLiteral(const GlobalValue &symbol) {
  const auto *variable = dyn_cast<GlobalVariable>(&symbol);
  return variable && variable->hasPrivateLinkage() &&
         isa<ConstantDataSequential, ConstantAggregateZero>(variable->getInitializer());
}

// Which copy a file gets, and what a struct is called, depend on the other files of the link. With
// one copy and no names, a project's harnesses share the units of its library.
void forgetLinkOrder(Module &module) {
  DenseMap<std::pair<const Constant *, uint64_t>, GlobalVariable *> firsts;
  for (GlobalVariable &each : make_early_inc_range(module.globals())) {
    if (!isLiteral(each) || !each.isConstant() || !each.hasGlobalUnnamedAddr() ||
        each.hasSection() || each.getAddressSpace())
      continue;
    const auto [first, isNew] =
        firsts.try_emplace({each.getInitializer(), each.getAlignment()}, &each);
    if (!isNew) {
      each.replaceAllUsesWith(first->second);
      each.eraseFromParent();
    }
  }
  for (StructType *type : module.getIdentifiedStructTypes())
    type->setName("");
}

// Strings are named by their text, since a patch renumbers them.
std::string stableName(const GlobalValue &symbol, StringMap<unsigned> &counts) {
  const Constant *value =
      isLiteral(symbol) ? cast<GlobalVariable>(symbol).getInitializer() : nullptr;
  if (!value && symbol.hasName())
    return symbol.getName().str();
  const auto *text = dyn_cast_or_null<ConstantDataSequential>(value);
  const std::string name = "text." + utohexstr(text ? xxHash64(text->getRawDataValues()) : 0);
  return name + "." + std::to_string(counts[name]++);
}

// Lets the other units refer to a unit's members.
void exportMembers(Unit &unit, StringMap<unsigned> &counts) {
  for (GlobalValue *member : std::vector(unit.members)) {
    if (member->hasLocalLinkage()) {
      hide(*member, stableName(*member, counts));
    } else if (member->hasLinkOnceLinkage()) {
      member->setLinkage(GlobalValue::getWeakLinkage(member->hasLinkOnceODRLinkage()));
    } else if (isa<Function>(member) && member->hasExternalLinkage()) {
      // The linker's --wrap takes over calls between objects, also of the program's own `malloc`.
      GlobalAlias *outside = GlobalAlias::create("", member);
      outside->setVisibility(member->getVisibility());
      outside->takeName(member);
      hide(*member, outside->getName());
      unit.members.push_back(outside);
    }
  }
}

bool holdsLabel(const Constant &value) {
  return isa<BlockAddress>(value) ||
         (!isa<GlobalValue>(value) && any_of(value.operand_values(), [](const Value *part) {
           return holdsLabel(*cast<Constant>(part));
         }));
}

class UnitCopier final : ValueMaterializer {
public:
  UnitCopier(const Module &program, const Partition &parts, const Unit &unit, raw_ostream &listing)
      : module(unit.name, program.getContext()), partition(parts), list(listing) {
    module.setDataLayout(program.getDataLayout());
    module.setTargetTriple(program.getTargetTriple());
    for (const NamedMDNode &named : program.named_metadata())
      if (unit.name == dataUnit || named.getName() == "llvm.module.flags")
        for (const MDNode *entry : named.operands())
          module.getOrInsertNamedMetadata(named.getName())->addOperand(const_cast<MDNode *>(entry));
    if (unit.name == dataUnit)
      module.setModuleInlineAsm(program.getModuleInlineAsm());
    for (const GlobalValue *member : unit.members)
      copies[member] = addMember(*member);
    for (; !unfilled.empty(); unfilled.pop_front())
      fill(*unfilled.front());
  }

  void write(const Twine &path) {
    if (NamedMDNode *empty = module.getNamedMetadata("llvm.dbg.cu")) // cloning makes it
      empty->eraseFromParent();
    std::error_code error;
    raw_fd_ostream file(path.str(), error);
    if (error)
      report_fatal_error("cannot write " + path + ": " + error.message(), false);
    WriteBitcodeToFile(module, file);
  }

private:
  GlobalObject *declare(const GlobalValue &symbol) {
    constexpr auto external = GlobalValue::ExternalLinkage;
    if (auto *type = dyn_cast<FunctionType>(symbol.getValueType())) {
      Function *copy = Function::Create(type, external, symbol.getName(), module);
      if (const auto *function = dyn_cast<Function>(&symbol)) {
        copy->setAttributes(function->getAttributes());
        copy->setCallingConv(function->getCallingConv());
      }
      if (!symbol.isDeclarationForLinker())
        copy->addFnAttr(ownAttribute);
      return copy;
    }
    auto *copy = new GlobalVariable(module, symbol.getValueType(), false, external, nullptr,
                                    symbol.getName(), nullptr, symbol.getThreadLocalMode(),
                                    symbol.getAddressSpace());
    if (const auto *variable = dyn_cast<GlobalVariable>(&symbol)) {
      copy->copyAttributesFrom(variable);
      copy->setConstant(variable->isConstant());
    }
    return copy;
  }

  static GlobalValue *link(GlobalValue *copy, const GlobalValue &symbol,
                           GlobalValue::LinkageTypes linkage) {
    copy->setDSOLocal(symbol.isDSOLocal());
    copy->setVisibility(symbol.getVisibility());
    copy->setUnnamedAddr(symbol.getUnnamedAddr());
    copy->setLinkage(linkage);
    return copy;
  }

  GlobalValue *addMember(const GlobalValue &member) {
    unfilled.push_back(&member);
    if (isa<GlobalAlias>(member)) {
      auto *alias = GlobalAlias::create(member.getValueType(), member.getAddressSpace(),
                                        member.getLinkage(), member.getName(), &module);
      alias->setThreadLocalMode(member.getThreadLocalMode());
      return link(alias, member, member.getLinkage());
    }
    return link(declare(member), member, member.getLinkage());
  }

  GlobalValue *addFunction(const Function &function, GlobalObject *copy) {
    unfilled.push_back(&function);
    const bool isInNoUnit = function.hasLocalLinkage() || function.hasLinkOnceLinkage();
    return link(copy, function,
                isInNoUnit ? GlobalValue::InternalLinkage
                           : GlobalValue::AvailableExternallyLinkage);
  }

  // Only a constant that code names gets its value, or a unit could take in all the program's.
  GlobalValue *addVariable(const GlobalVariable &variable, GlobalVariable *copy) {
    if (variable.isConstant() && isFillingCode && !holdsLabel(*variable.getInitializer())) {
      unfilled.push_back(&variable);
    } else {
      copy->setConstant(false);
      copy->setInitializer(Constant::getNullValue(copy->getValueType()));
    }
    if (!variable.isDeclarationForLinker())
      copy->addAttribute(ownAttribute);
    copy->setSection("");
    return link(copy, variable, GlobalValue::AvailableExternallyLinkage);
  }

  Value *materialize(Value *value) override {
    const auto *symbol = dyn_cast<GlobalValue>(value);
    if (!symbol)
      return nullptr;
    GlobalObject *copy = declare(*symbol);
    const auto *function = dyn_cast<Function>(symbol);
    if (function && isFillingCode && partition.isCopied(*function))
      return addFunction(*function, copy);
    const auto *variable = dyn_cast<GlobalVariable>(symbol);
    if (variable && variable->hasDefinitiveInitializer())
      return addVariable(*variable, cast<GlobalVariable>(copy));
    if (StringRef number = symbol->getName(); number.consume_front(probePrefix)) {
      copy->setName(probePrefix + module.getName() + "." + Twine(probeCount++));
      list << "probe " << copy->getName() << " " << number << "\n";
    }
    const bool isWeak = symbol->hasExternalWeakLinkage();
    return link(copy, *symbol, isWeak ? symbol->getLinkage() : GlobalValue::ExternalLinkage);
  }

  void fill(const GlobalValue &symbol) {
    Value *copy = copies[&symbol];
    auto mapped = [&](const Constant *value) {
      return MapValue(value, copies, RF_None, nullptr, this);
    };
    const auto *function = dyn_cast<Function>(&symbol);
    isFillingCode = function != nullptr;
    if (function)
      fillFunction(*function, *cast<Function>(copy));
    else if (const auto *alias = dyn_cast<GlobalAlias>(&symbol))
      cast<GlobalAlias>(copy)->setAliasee(mapped(alias->getAliasee()));
    else
      cast<GlobalVariable>(copy)->setInitializer(
          mapped(cast<GlobalVariable>(symbol).getInitializer()));
  }

  void fillFunction(const Function &function, Function &copy) {
    for (const Argument &argument : function.args())
      copies[&argument] = copy.getArg(argument.getArgNo());
    const GlobalValue::LinkageTypes linkage = copy.getLinkage();
    copy.setLinkage(GlobalValue::ExternalLinkage); // cloning sets the visibility
    SmallVector<ReturnInst *> returns;
    CloneFunctionInto(&copy, &function, copies, CloneFunctionChangeType::DifferentModule, returns,
                      "", nullptr, nullptr, this);
    copy.setLinkage(linkage);
    if (!function.isDeclarationForLinker())
      copy.addFnAttr(ownAttribute);
  }

  Module module;
  const Partition &partition;
  raw_ostream &list;
  ValueToValueMapTy copies;
  std::deque<const GlobalValue *> unfilled;
  bool isFillingCode = false;
  unsigned probeCount = 0;
};

} // namespace

void writeUnits(Module &module, const Partition &partition, StringRef folder) {
  std::error_code error;
  raw_fd_ostream list((folder + "/units.txt").str(), error);
  if (error)
    report_fatal_error("cannot write in " + folder + ": " + error.message(), false);
  forgetLinkOrder(module);
  std::vector<Unit> units = partition.units(module);
  StringMap<unsigned> counts;
  for (Unit &unit : units)
    exportMembers(unit, counts);
  for (const Unit &unit : units) {
    list << "unit " << unit.name << "\n";
    UnitCopier(module, partition, unit, list).write(folder + "/" + unit.name + ".bc");
  }
}

// The optimiser has made them declarations, whose size the sanitizer does not trust.
void restoreVariableSizes(Module &unit) {
  for (GlobalVariable &variable : unit.globals()) {
    if (!variable.isDeclaration() || !variable.hasAttribute(ownAttribute))
      continue;
    variable.setConstant(false);
    variable.setInitializer(Constant::getNullValue(variable.getValueType()));
    variable.setLinkage(GlobalValue::AvailableExternallyLinkage);
  }
}

} // namespace leofuzz
