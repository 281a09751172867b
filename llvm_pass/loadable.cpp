// The job `loadable`: turns a plugin into a module that can be linked into its program.
//
// Its symbols become its own, and its constructors wait for dlopen. What remains visible is one
// record, a `struct lf_plugin` of afl_core/loader/plugin.h. The orders are, one a line:
//
//   number N      of this plugin
//   path PATH
//   soname NAME
//   permanent     dlclose leaves it loaded
//   need N        a plugin that is loaded with it
//   hide NAME     dlsym does not find it
//   yield NAME    the program's definition comes before its own
//   share NAME    another plugin uses it
//   import NAME N another plugin has it, or this one's machine code
//   absent NAME   only dead code uses it, and nothing defines it
//   native NAME   an export of its machine code
#include "loadable.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <fstream>
#include <map>

using namespace llvm;

namespace leofuzz {
namespace {

constexpr char recordSection[] = "leofuzz_plugins";
constexpr unsigned symbolsWord = 0, openWord = 1, recordWords = 12;
constexpr int lastDestructor = 101;

class Loadable {
public:
  Loadable(Module &plugin, StringRef ordersPath)
      : module(plugin), builder(plugin.getContext()), pointer(bytePointerType(plugin.getContext())),
        null(ConstantPointerNull::get(pointer)) {
    std::ifstream file(ordersPath.str());
    for (std::string line; std::getline(file, line);) {
      const auto [kind, value] = StringRef(line).split(' ');
      orders[kind.str()].insert(value);
    }
  }

  void make() {
    const std::vector<Function *> constructors = takeList("llvm.global_ctors");
    const std::vector<Function *> destructors = takeList("llvm.global_dtors");
    bindImports();
    separateSections();
    Constant *symbols = bindDefinitions();
    Constant *reset = defineReset();
    Constant *handle = variable("leofuzz_plugin_handle", builder.getInt8(0));
    Constant *isOpen = variable("leofuzz_plugin_is_open", builder.getInt8(0));
    Constant *path = text(only("path"));
    if (GlobalValue *declared = module.getNamedValue("__dso_handle"))
      declared->replaceAllUsesWith(ConstantExpr::getPointerCast(handle, declared->getType()));
    forward("atexit", "__cxa_atexit", {null, asPointer(handle)});
    forward("dladdr", "leofuzz_plugin_dladdr", {path});
    std::vector<Constant *> needs;
    for (const StringRef number : sorted("need"))
      needs.push_back(record(number));
    GlobalVariable *own = record(only("number"));
    own->setInitializer(words({symbols, defineOpen(constructors, isOpen),
                               defineClose(destructors, isOpen), reset, handle, list(needs), path,
                               text(only("soname")), orders.count("permanent") ? handle : null},
                              recordWords));
    own->setSection(recordSection);
    own->setAlignment(Align(8));
  }

private:
  std::vector<StringRef> sorted(const char *kind) {
    std::vector<StringRef> values;
    for (const auto &entry : orders[kind])
      values.push_back(entry.getKey());
    llvm::sort(values);
    return values;
  }

  StringRef only(const char *kind) { return orders[kind].empty() ? "" : sorted(kind).front(); }

  Constant *asPointer(Constant *value) const {
    return ConstantExpr::getPointerCast(value, pointer);
  }

  GlobalVariable *variable(const Twine &name, Constant *value) {
    return new GlobalVariable(module, value->getType(), false, GlobalValue::InternalLinkage, value,
                              name);
  }

  Constant *constant(Constant *value) {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the module owns it
    return asPointer(new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage,
                                        value, "leofuzz_plugin_data"));
  }

  Constant *text(StringRef value) {
    return constant(ConstantDataArray::getString(module.getContext(), value));
  }

  Constant *words(std::vector<Constant *> values, size_t count) const {
    values.resize(count, null);
    for (Constant *&value : values)
      value = asPointer(value);
    return ConstantArray::get(ArrayType::get(pointer, count), values);
  }

  Constant *list(const std::vector<Constant *> &values) {
    return constant(words(values, values.size() + 2)); // a null pair ends it
  }

  GlobalVariable *record(StringRef number) {
    auto *global = cast<GlobalVariable>(module.getOrInsertGlobal(
        ("leofuzz_plugin." + number).str(), ArrayType::get(pointer, recordWords)));
    global->setVisibility(GlobalValue::HiddenVisibility);
    return global;
  }

  std::vector<Function *> takeList(StringRef name) {
    std::vector<Function *> functions = structors(module, name);
    if (GlobalVariable *listed = module.getNamedGlobal(name))
      listed->eraseFromParent();
    return functions;
  }

  void bindImports() {
    for (const StringRef name : sorted("absent"))
      if (GlobalValue *symbol = module.getNamedValue(name); symbol && symbol->isDeclaration())
        symbol->setLinkage(GlobalValue::ExternalWeakLinkage);
    for (const StringRef order : sorted("import")) {
      const auto [name, number] = order.split(' ');
      if (GlobalValue *symbol = module.getNamedValue(name))
        symbol->setName(name + ".plugin." + number);
    }
  }

  // The linker would join the tables that plugins gather between __start_S and __stop_S.
  void separateSections() {
    const std::string suffix = ("_" + only("number")).str();
    StringSet<> sections;
    for (GlobalValue &symbol : module.global_values()) {
      StringRef section = symbol.getName();
      if (symbol.isDeclaration() &&
          (section.consume_front("__start_") || section.consume_front("__stop_"))) {
        sections.insert(section);
        symbol.setName(symbol.getName().str() + suffix);
      }
    }
    for (GlobalObject &member : module.global_objects())
      if (sections.count(member.getSection())) {
        member.setSection(member.getSection().str() + suffix);
        appendToCompilerUsed(module, {&member});
      }
  }

  void useProgramsDefinition(GlobalValue &symbol) {
    const std::string name = symbol.getName().str();
    symbol.setName(name + ".0");
    Type *type = symbol.getValueType();
    auto *theirs = cast<GlobalValue>(
        isa<FunctionType>(type)
            ? module.getOrInsertFunction(name, cast<FunctionType>(type)).getCallee()
            : module.getOrInsertGlobal(name, type));
    theirs->setThreadLocalMode(symbol.getThreadLocalMode());
    symbol.replaceUsesWithIf(
        theirs, [](const Use &use) { return !isa<GlobalAlias, BlockAddress>(use.getUser()); });
  }

  // Returns the table for dlsym: a name and an address for each export.
  Constant *bindDefinitions() {
    for (GlobalObject &object : module.global_objects())
      object.setComdat(nullptr);
    std::vector<GlobalValue *> definitions;
    for (GlobalValue &symbol : module.global_values())
      if (!symbol.isDeclarationForLinker() && !symbol.hasLocalLinkage() &&
          !symbol.hasAppendingLinkage())
        definitions.push_back(&symbol);
    std::vector<Constant *> table;
    for (GlobalValue *symbol : definitions) {
      const std::string name = symbol->getName().str();
      const bool yields = orders["yield"].count(name) != 0, isInline = symbol->hasLinkOnceLinkage();
      if (yields && isInline) // the linker merges those
        continue;
      if (yields)
        useProgramsDefinition(*symbol);
      else if (name == "main") // a harness is told by having none
        symbol->setName("main.0");
      if (!isInline && !symbol->hasHiddenVisibility() && !symbol->isThreadLocal() &&
          !orders["hide"].count(name))
        table.insert(table.end(), {text(name), symbol});
      symbol->setLinkage(GlobalValue::InternalLinkage);
      if (orders["share"].count(name)) {
        GlobalAlias *alias = GlobalAlias::create(GlobalValue::ExternalLinkage,
                                                 name + ".plugin." + only("number"), symbol);
        alias->setVisibility(GlobalValue::HiddenVisibility);
        alias->setThreadLocalMode(symbol->getThreadLocalMode());
      }
    }
    for (const StringRef name : sorted("native")) {
      const std::string symbol = (name + ".plugin." + only("number")).str();
      Constant *declared = module.getNamedValue(symbol);
      table.insert(table.end(),
                   {text(name), declared ? declared : module.getOrInsertGlobal(symbol, pointer)});
    }
    return list(table);
  }

  Function *begin(StringRef name, ArrayRef<Type *> parameters = {}) {
    Function *function = Function::Create(FunctionType::get(builder.getVoidTy(), parameters, false),
                                          GlobalValue::InternalLinkage, name, module);
    builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
    return function;
  }

  // Passes on as many of the caller's arguments as the callee takes.
  void call(Function &callee) {
    Function *caller = builder.GetInsertBlock()->getParent();
    std::vector<Value *> arguments;
    for (const Argument &parameter : callee.args()) {
      const unsigned position = parameter.getArgNo();
      Value *given = position < caller->arg_size() ? caller->getArg(position) : nullptr;
      arguments.push_back(given && CastInst::isBitCastable(given->getType(), parameter.getType())
                              ? builder.CreateBitCast(given, parameter.getType())
                              : Constant::getNullValue(parameter.getType()));
    }
    builder.CreateCall(&callee, arguments);
  }

  Function *defineOpen(ArrayRef<Function *> constructors, Constant *isOpen) {
    Function *open = begin("leofuzz_plugin_open", {builder.getInt32Ty(), pointer, pointer});
    builder.CreateStore(builder.getInt8(1), isOpen);
    for (Function *constructor : constructors)
      call(*constructor);
    builder.CreateRetVoid();
    return open;
  }

  // It is also one of the program's destructors, for a plugin that is still open at the end.
  Constant *defineClose(ArrayRef<Function *> destructors, Constant *isOpen) {
    if (destructors.empty())
      return null;
    Function *close = begin("leofuzz_plugin_close");
    BasicBlock *closing = BasicBlock::Create(module.getContext(), "", close);
    BasicBlock *done = BasicBlock::Create(module.getContext(), "", close);
    builder.CreateCondBr(builder.CreateIsNull(builder.CreateLoad(builder.getInt8Ty(), isOpen)),
                         done, closing);
    builder.SetInsertPoint(closing);
    builder.CreateStore(builder.getInt8(0), isOpen);
    for (Function *destructor : reverse(destructors))
      call(*destructor);
    builder.CreateBr(done);
    builder.SetInsertPoint(done);
    builder.CreateRetVoid();
    appendToGlobalDtors(module, close, lastDestructor);
    return close;
  }

  // A plugin that is opened again starts with its variables as they are in its file.
  Function *defineReset() {
    std::vector<GlobalVariable *> variables;
    for (GlobalVariable &global : module.globals())
      if (global.hasLocalLinkage() && !global.isConstant())
        variables.push_back(&global);
    Function *reset = begin("leofuzz_plugin_reset");
    for (GlobalVariable *global : variables) {
      const uint64_t bytes = module.getDataLayout().getTypeAllocSize(global->getValueType());
      if (global->getInitializer()->isNullValue())
        builder.CreateMemSet(global, builder.getInt8(0), bytes, Align(1));
      else
        builder.CreateMemCpy(global, Align(1), constant(global->getInitializer()), Align(1), bytes);
    }
    builder.CreateRetVoid();
    return reset;
  }

  // Defines a library's function whose work depends on which module calls it.
  void forward(StringRef name, StringRef target, ArrayRef<Value *> more) {
    Function *function = module.getFunction(name);
    if (!function || !function->isDeclaration() || !function->getReturnType()->isIntegerTy())
      return;
    function->setLinkage(GlobalValue::InternalLinkage);
    function->setSubprogram(nullptr);
    builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
    std::vector<Value *> arguments;
    append_range(arguments, make_pointer_range(function->args()));
    append_range(arguments, more);
    std::vector<Type *> types;
    for (const Value *argument : arguments)
      types.push_back(argument->getType()); // NOLINT(performance-inefficient-vector-operation)
    auto *type = FunctionType::get(function->getReturnType(), types, false);
    builder.CreateRet(builder.CreateCall(module.getOrInsertFunction(target, type), arguments));
  }

  Module &module;
  IRBuilder<> builder;
  PointerType *pointer;
  Constant *null;
  std::map<std::string, StringSet<>> orders;
};

const Constant *wordOf(const Constant &variable, unsigned index) {
  const Constant *words = cast<GlobalVariable>(variable).getInitializer();
  return words->getAggregateElement(index)->stripPointerCasts();
}

} // namespace

void makeLoadable(Module &module, StringRef ordersPath) { Loadable(module, ordersPath).make(); }

std::vector<PluginRecord> pluginRecords(const Module &module) {
  std::vector<PluginRecord> records;
  for (const GlobalVariable &global : module.globals()) {
    if (global.getSection() != recordSection)
      continue;
    records.push_back({cast<Function>(wordOf(global, openWord)), {}});
    const Constant &table = *wordOf(global, symbolsWord);
    for (unsigned at = 0; !wordOf(table, at)->isNullValue(); at += 2) {
      const Constant *name = cast<GlobalVariable>(wordOf(table, at))->getInitializer();
      records.back().exports.emplace_back(cast<ConstantDataArray>(name)->getAsCString(),
                                          wordOf(table, at + 1));
    }
  }
  return records;
}

} // namespace leofuzz
