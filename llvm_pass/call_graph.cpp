// Grows the call graph from the entry points. Each round reads the functions that have become
// reachable, lets addresses flow, and gives each call the callees that have arrived at it.
#include "call_graph.h"

#include "loadable.h"
#include "outside.h"
#include "unknown_library.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include <optional>

using namespace llvm;

namespace leofuzz {
namespace flow {
namespace {

// A letter per parameter. Pointee and return types are left out, since C code casts them freely.
template <typename Values> std::string signatureOf(const Values &values) {
  std::string signature;
  for (const Value *value : values) {
    const Type *type = value->getType();
    signature += type->isPointerTy() || type->isIntegerTy() ? 'w' : 'f';
  }
  return signature;
}

// Adds the functions that a constant names: through casts, aliases and aggregates.
void addFunctions(const Value &value, FunctionSet &functions) {
  if (const auto *function = dyn_cast<Function>(&value))
    functions.insert(function);
  else if (isa<Constant>(value) && !isa<GlobalVariable>(value) && !isa<BlockAddress>(value))
    for (const Use &operand : cast<Constant>(value).operands())
      addFunctions(*operand, functions);
}

FunctionSet startupFunctions(const Module &module) {
  FunctionSet functions;
  for (const GlobalIFunc &indirect : module.ifuncs())
    addFunctions(*indirect.getResolver(), functions);
  for (const StringRef list : {"llvm.global_ctors", "llvm.global_dtors"})
    for (const Function *function : structors(module, list))
      functions.insert(function);
  for (const GlobalVariable &global : module.globals()) {
    const StringRef section = global.getSection();
    if (global.hasInitializer() && (section.contains("init_array") ||
                                    section.contains("fini_array") || section.contains("tors")))
      addFunctions(*global.getInitializer(), functions);
  }
  for (const Function &function : module)
    if (isEntryPoint(function))
      functions.insert(&function);
  return functions;
}

std::vector<const GlobalValue *> symbolsNamed(const Module &module, const StringSet<> &names) {
  std::vector<const GlobalValue *> symbols;
  const bool takesAll = names.count("*") != 0;
  for (const GlobalValue &symbol : module.global_values())
    if (!symbol.isDeclaration() && !symbol.hasLocalLinkage() && !symbol.hasAppendingLinkage() &&
        (names.count(symbol.getName()) ||
         (takesAll && !symbol.hasHiddenVisibility() && !symbol.isDeclarationForLinker())))
      symbols.push_back(&symbol);
  return symbols;
}

// A node whose tokens are called.
struct Site {
  Node source;
  // With a call, the functions get its arguments. Otherwise outside code calls them.
  const CallBase *call = nullptr;
  Node arguments = 0;   // what outside code passes them
  bool isLater = false; // than the caller returns
  // For virtual tables: which slot is called, if that is known.
  bool readsTables = true, readsFunctions = true;
  std::optional<uint64_t> slot = std::nullopt;
  const DIType *receiver = nullptr; // the declared class of the object
  Tokens seen = {};
  CalleeGroup group = {};
};

class CallFinder {
public:
  CallFinder(const Module &program, const DynamicSymbols &symbols)
      : module(program), wanted(symbolsNamed(program, symbols.wanted)),
        exported(symbolsNamed(program, symbols.exported)), plugins(pluginRecords(program)),
        librariesLoad(symbols.wanted.count("dlopen") != 0),
        mayLoad(librariesLoad || program.getFunction("dlopen") || program.getFunction("dlmopen") ||
                program.getFunction("dlsym") || program.getFunction("dlvsym")),
        isCoarse(wasOptimised(program)), values(program, graph, isCoarse),
        library(program.getDataLayout(), graph, values), kept(graph.addNode()),
        unknownLibrary(addCallback(library.callbacks(), library.ownValues())),
        cxxLibrary(addCallback(isCoarse ? values.integers : kept, kept)) {
    cxxLibrary.readsFunctions = false;
    graph.merge(kept, graph.cell(kept, firstField));
    graph.alias(kept, graph.anyCellRead(kept));
    for (const Function &function : module)
      for (const Instruction &instruction : instructions(function))
        if (const auto *call = dyn_cast<CallBase>(&instruction); call && !directCallee(*call))
          for (std::string passed = signatureOf(call->args());
               passedPrefixes.insert(passed).second && !passed.empty();)
            passed.pop_back();
  }

  IndirectCalls find() {
    IndirectCalls found{startupFunctions(module), {}};
    for (const Constant *symbol : knownToLibraries()) {
      library.give(symbol);
      addFunctions(*symbol, found.roots);
    }
    for (const Function *root : found.roots)
      reach(*root);
    grow();
    found.flowSteps = graph.steps();
    // One initialisation serves many runs of a harness, so a callback may come from an earlier one.
    const Function *main = module.getFunction("main");
    const bool isHarness = !main || main->isDeclaration();
    for (Site &site : sites) {
      if (site.isLater && !site.group.callers.empty())
        found.lateCallbacks.insert(site.group.callees.begin(), site.group.callees.end());
      if (isHarness && site.isLater && !site.group.callers.empty())
        found.roots.insert(site.group.callees.begin(), site.group.callees.end());
      else
        found.groups.push_back(std::move(site.group));
    }
    found.roots.remove_if([](const Function *root) { return root->isDeclaration(); });
    return found;
  }

private:
  // A library that loads modules may look up any name, even before `main`.
  std::vector<const Constant *> knownToLibraries() const {
    std::vector<const Constant *> symbols(wanted.begin(), wanted.end());
    if (!librariesLoad)
      return symbols;
    append_range(symbols, exported);
    for (const PluginRecord &plugin : plugins) {
      symbols.push_back(plugin.open);
      append_range(symbols, make_second_range(plugin.exports));
    }
    return symbols;
  }

  // There is no telling which file a run will load, so it may be one without bitcode.
  void giveExports(const CallBase &call) {
    unknownLibrary.group.callers.push_back(call.getParent());
    if (!std::exchange(hasGivenExports, true))
      for (const GlobalValue *symbol : exported)
        library.give(symbol);
  }

  void bindOpening(const CallBase &call, const Function &callee) {
    if (callee.getName() == "dlopen" && !call.arg_empty() &&
        isa<ConstantPointerNull>(call.getArgOperand(0))) // the program itself
      return;
    giveExports(call);
    for (const PluginRecord &plugin : plugins)
      addCallback(call, values.nodeOf(plugin.open), graph.addNode()).isLater = false;
  }

  void bindLookUp(const CallBase &call) {
    library.bindResult(call);
    StringRef name;
    const bool isNamed = call.arg_size() > 1 && getConstantStringInfo(call.getArgOperand(1), name);
    if (!isNamed)
      giveExports(call);
    else if (const GlobalValue *own = module.getNamedValue(name); is_contained(exported, own))
      values.flow(values.nodeOf(own), &call);
    for (const PluginRecord &plugin : plugins)
      for (const auto &[exportedName, symbol] : plugin.exports)
        if (!isNamed || exportedName == name)
          values.flow(values.nodeOf(symbol), &call);
  }

  void grow() {
    size_t visited = 0;
    for (bool hasGrown = true; hasGrown;) {
      for (; visited < reached.size(); ++visited)
        for (const Instruction &instruction : instructions(*reached[visited]))
          visit(instruction);
      readGlobals();
      graph.settle();
      hasGrown = false;
      for (size_t index = 0; index < sites.size(); ++index) // which may add sites
        hasGrown |= update(sites[index]);
      if (!hasGrown)
        hasGrown = bindForeignCalls();
    }
  }

  void readGlobals() {
    for (const GlobalVariable *declared : values.initialiseGlobals()) {
      const Conduct conduct = outsideOf(*declared).conduct;
      if (conduct == Conduct::Unknown)
        library.give(declared);
      else if (conduct == Conduct::CxxLibrary && !declared->isConstant())
        graph.alias(values.nodeOf(declared), kept);
    }
  }

  // The token of a library's function spreads to many calls that never get one. So a call is taken
  // for one of the library only if nothing else has arrived; otherwise just the functions that it
  // names as arguments are handed over. But plugins do share their calls with built-in modules.
  bool bindForeignCalls() {
    const std::vector<Site *> foreign = std::exchange(foreignCalls, {});
    for (const Site *site : foreign) {
      if (mayLoad || !resolved.count(site->call))
        bindUnknown(*site->call);
      else
        bindCallbacks(*site->call, Outside{});
    }
    return !foreign.empty();
  }

  void reach(const Function &function) { reached.insert(&function); }

  Site &addCallback(Node source, Node arguments) {
    return sites.emplace_back(Site{source, nullptr, arguments, true});
  }

  Site &addCallback(const Instruction &caller, Node source, Node arguments) {
    Site &site = addCallback(source, arguments);
    site.readsTables = false;
    site.group.callers = {caller.getParent()};
    return site;
  }

  Site &addCall(const CallBase &call, Node source) {
    Site &site = sites.emplace_back(Site{source, &call});
    site.readsTables = false;
    site.group.callers = {call.getParent()};
    return site;
  }

  void visit(const Instruction &instruction) {
    values.visit(instruction);
    if (const auto *store = dyn_cast<StoreInst>(&instruction))
      visitStore(*store);
    const auto *call = dyn_cast<CallBase>(&instruction);
    if (!call)
      return;
    if (isa<IntrinsicInst>(call)) // those of coroutines are given functions to call
      bindCallbacks(*call, Outside{Conduct::Plain, 0, false});
    else if (const Function *callee = directCallee(*call))
      bind(*call, *callee);
    else if (call->isInlineAsm())
      visitAssembly(*call);
    else
      visitCallee(*call, call->getCalledOperand(), true);
  }

  // A library may call what is put into one of its variables.
  void visitStore(const StoreInst &store) {
    const Value *object = withoutCasts(getUnderlyingObject(store.getPointerOperand()));
    const auto *global = dyn_cast<GlobalVariable>(object);
    if (global && global->isDeclaration() && mayBeAddress(store.getValueOperand()) &&
        outsideOf(*global).conduct != Conduct::Inert)
      addCallback(store, values.nodeOf(store.getValueOperand()), graph.addNode());
  }

  void visitAssembly(const CallBase &call) {
    for (const Use &operand : call.args()) {
      values.flow(operand.get(), values.integers);
      if (isa<Function>(withoutCasts(operand.get())))
        addCallback(call, values.nodeOf(operand.get()), values.integers);
    }
    values.flow(values.integers, &call);
  }

  // A virtual call loads its callee from the table that its own object points to:
  //   %table = load ptr %this;  %slot = getelementptr ptr, %table, 2;  call (load %slot)(%this)
  // One through a pointer to a member chooses between that, at any slot, and a plain address.
  void visitCallee(const CallBase &call, const Value *callee, bool mayChoose) {
    callee = withoutCasts(callee);
    if (const auto *choice = dyn_cast<PHINode>(callee); choice && mayChoose) {
      for (const Value *arm : choice->incoming_values())
        visitCallee(call, arm, false);
      return;
    }
    const auto *load = dyn_cast<LoadInst>(callee);
    const Value *address = load ? withoutCasts(load->getPointerOperand()) : nullptr;
    const auto *element = dyn_cast_or_null<GEPOperator>(address);
    const auto *table =
        dyn_cast_or_null<LoadInst>(element ? withoutCasts(element->getPointerOperand()) : address);
    bool isVirtual = false;
    if (table || isCoarse) {
      Site &site = addCall(call, isCoarse ? values.integers : values.nodeOf(table));
      site.readsTables = true, site.readsFunctions = false;
      APInt offset(64, 0);
      if (!isCoarse &&
          (!element || element->accumulateConstantOffset(module.getDataLayout(), offset)))
        site.slot = offset.getZExtValue() / 8;
      isVirtual = !isCoarse && any_of(call.args(), [&](const Use &passed) {
        return withoutCasts(passed.get()) == withoutCasts(table->getPointerOperand());
      });
      if (isVirtual && site.slot)
        site.receiver = typeAt(table->getPointerOperand(), module.getDataLayout());
    }
    if (!isVirtual)
      addCall(call, values.nodeOf(callee));
  }

  void bind(const CallBase &call, const Function &callee) {
    if (callee.isDeclarationForLinker()) // the library's copy may run, and not the one here
      bindOutside(call, callee);
    if (callee.isDeclaration())
      return;
    reach(callee);
    for (const Use &passed : call.args()) {
      const unsigned position = passed.getOperandNo();
      if (position < callee.arg_size())
        values.pass(passed.get(), *callee.getArg(position));
      else if (callee.isVarArg())
        values.flow(passed.get(), values.variadicArgumentsOf(callee));
    }
    values.flow(values.resultOf(callee), &call);
  }

  void bindUnknown(const CallBase &call) {
    library.bindCall(call);
    unknownLibrary.group.callers.push_back(call.getParent());
  }

  void bindOutside(const CallBase &call, const Function &callee) {
    auto known = outsides.find(&callee);
    if (known == outsides.end())
      known = outsides.try_emplace(&callee, outsideOf(callee)).first;
    const Outside outside = known->second;
    auto pointer = [&](unsigned position) {
      const Value *passed = position < call.arg_size() ? call.getArgOperand(position) : nullptr;
      return passed && passed->getType()->isPointerTy() ? values.nodeOf(passed) : graph.addNode();
    };
    switch (outside.conduct) {
    case Conduct::Inert:
      return;
    case Conduct::Unknown:
      if (callee.isDeclaration())
        bindUnknown(call);
      return;
    case Conduct::Opens:
      bindOpening(call, callee);
      return;
    case Conduct::LooksUp:
      bindLookUp(call);
      return;
    case Conduct::CxxLibrary:
      cxxLibrary.group.callers.push_back(call.getParent());
      [[fallthrough]];
    case Conduct::Keeps:
      for (const Use &passed : call.args())
        if (holdsPointer(passed->getType()))
          values.flow(passed.get(), kept);
      if (holdsPointer(call.getType()))
        values.flow(kept, &call);
      break;
    case Conduct::Copies:
      graph.alias(pointer(0), pointer(1));
      [[fallthrough]];
    case Conduct::Plain:
      if (call.getType()->isPointerTy() && !call.use_empty())
        graph.alias(pointer(0), values.nodeOf(&call));
      break;
    }
    if (callee.getName() == "sigaction") // the handler is the struct's first member
      addCallback(call, isCoarse ? values.integers : graph.cell(pointer(1), firstField),
                  graph.addNode());
    bindCallbacks(call, outside);
  }

  // A callback's parameters, and the call's result, may be any of the call's other arguments.
  void bindCallbacks(const CallBase &call, const Outside &outside) {
    auto isListed = [&](const Use &passed) {
      return (outside.callbacks >> std::min(passed.getOperandNo(), 31U) & 1) != 0;
    };
    auto isCallback = [&](const Use &passed) {
      return mayBeAddress(passed.get()) &&
             (isListed(passed) || isa<Function>(withoutCasts(passed.get())));
    };
    if (none_of(call.args(), isCallback))
      return;
    const Node data = outside.conduct == Conduct::Plain ? graph.addNode() : kept;
    for (const Use &passed : call.args()) {
      if (isCallback(passed))
        addCallback(call, values.nodeOf(passed.get()), data).isLater = outside.callsLater;
      if (passed->getType()->isPointerTy() &&
          (!isListed(passed) || outside.callbacks == anyArgument))
        values.flow(passed.get(), data);
    }
    if (call.getType()->isPointerTy())
      values.flow(data, &call);
  }

  // A call may pass more than its callee takes. A function that fits no call was cast, too.
  bool fits(const CallBase &call, const Function &callee) const {
    const std::string taken = signatureOf(make_pointer_range(callee.args()));
    return signatureOf(call.args()).compare(0, taken.size(), taken) == 0 ||
           !passedPrefixes.count(taken);
  }

  static bool fitsExactly(const CallBase &call, const Function &callee) {
    auto alike = [](Type *left, Type *right) {
      return left == right || (left->isPointerTy() && right->isPointerTy());
    };
    const ArrayRef<Type *> passed = call.getFunctionType()->params();
    const ArrayRef<Type *> taken = callee.getFunctionType()->params();
    return std::equal(passed.begin(), passed.end(), taken.begin(), taken.end(), alike) &&
           call.getType()->getTypeID() == callee.getReturnType()->getTypeID();
  }

  void addCallee(Site &site, const Function &callee) {
    if (!callee.isDeclaration() && !site.group.callees.insert(&callee))
      return;
    if (site.call) {
      resolved.insert(site.call);
      bind(*site.call, callee);
    } else if (callee.isDeclaration()) {
      if (&site != &unknownLibrary && outsideOf(callee).conduct == Conduct::Unknown)
        append_range(unknownLibrary.group.callers, site.group.callers);
    } else {
      reach(callee);
      for (const Argument &parameter : callee.args())
        if (holdsPointer(parameter.getType()))
          values.flow(site.arguments, &parameter);
      if (holdsPointer(callee.getReturnType()))
        graph.flow(values.resultOf(callee),
                   &site == &unknownLibrary ? library.callbacks() : site.arguments);
    }
  }

  void addSlots(Site &site, const Token &token) {
    for (unsigned slot = token.firstSlot; slot < token.table->getNumOperands(); ++slot) {
      const auto *callee = dyn_cast<Function>(withoutCasts(token.table->getOperand(slot)));
      if (callee && (!site.slot || *site.slot == slot - token.firstSlot) &&
          (!site.call || fitsExactly(*site.call, *callee)) && mayBeMethodOf(site.receiver, *callee))
        addCallee(site, *callee);
    }
  }

  bool update(Site &site) {
    if (site.group.callers.empty()) // a library that is never called
      return false;
    Tokens arrived = graph.tokensOf(site.source);
    arrived.intersectWithComplement(site.seen);
    site.seen |= arrived;
    for (const unsigned number : arrived) {
      const Token token = values.token(number);
      if (token.table) {
        if (site.readsTables &&
            (&site != &cxxLibrary ||
             extendsLibraryClass(*token.table->getOperand(token.firstSlot - 1))))
          addSlots(site, token);
      } else if (token.function) {
        if (site.readsFunctions && (!site.call || fits(*site.call, *token.function)))
          addCallee(site, *token.function);
      } else if (site.call) {
        foreignCalls.push_back(&site);
      }
    }
    return !arrived.empty();
  }

  const Module &module;
  const std::vector<const GlobalValue *> wanted, exported;
  const std::vector<PluginRecord> plugins;
  const bool librariesLoad, mayLoad, isCoarse;
  bool hasGivenExports = false;
  FlowGraph graph;
  ValueFlow values;
  UnknownLibrary library;
  const Node kept; // what the C and C++ libraries hold, and all that it points to
  std::deque<Site> sites;
  std::vector<Site *> foreignCalls;
  DenseSet<const CallBase *> resolved;
  Site &unknownLibrary, &cxxLibrary;
  FunctionSet reached;
  StringSet<> passedPrefixes; // of the signatures of all indirect calls
  DenseMap<const Function *, Outside> outsides;
};

} // namespace
} // namespace flow

IndirectCalls findIndirectCalls(const Module &module, const DynamicSymbols &symbols) {
  return flow::CallFinder(module, symbols).find();
}

// Only the optimiser writes local_unnamed_addr, and it does so for any function that is just
// called.
bool wasOptimised(const Module &module) {
  return any_of(module, [](const Function &function) {
    return !function.isDeclaration() &&
           function.getUnnamedAddr() == GlobalValue::UnnamedAddr::Local;
  });
}

} // namespace leofuzz
