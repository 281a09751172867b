// Turns the program's values, initialisers and instructions, calls aside, into a FlowGraph.
#ifndef LEOFUZZ_VALUE_FLOW_H
#define LEOFUZZ_VALUE_FLOW_H

#include "fields.h"

namespace leofuzz::flow {

// A function, a place in a virtual table, or, with neither, a function of an unknown library.
struct Token {
  const llvm::Function *function = nullptr;
  const llvm::ConstantArray *table = nullptr;
  unsigned firstSlot = 0;
};

constexpr unsigned foreignToken = 0;

bool mayBeAddress(const llvm::Value *value);
bool isPlainData(const llvm::GlobalVariable &global); // constant, and with no address in it

class ValueFlow {
public:
  // An optimiser leaves no trace of fields, so with `isOptimised` all values are one node.
  ValueFlow(const llvm::Module &program, FlowGraph &flowGraph, bool isOptimised);

  Node nodeOf(const llvm::Value *value);
  Node resultOf(const llvm::Function &function);
  Node variadicArgumentsOf(const llvm::Function &function);
  Node readFrom(const llvm::Value *address);
  Token token(unsigned number) const { return tokens[number]; }
  bool isCoarse() const { return hasOneNode; }

  void flow(const llvm::Value *from, Node to);
  void flow(Node from, const llvm::Value *to);
  void pass(const llvm::Value *value, const llvm::Argument &parameter);
  void visit(const llvm::Instruction &instruction);
  // Reads the initialisers of newly mentioned globals, and returns those that are only declared.
  std::vector<const llvm::GlobalVariable *> initialiseGlobals();

  // All of them, since arithmetic mixes them anyway.
  const Node integers; // NOLINT(misc-non-private-member-variables-in-classes)

private:
  Node nodeOfConstant(const llvm::Constant &constant);
  Node nodeOfTable(const llvm::GlobalVariable &global, uint64_t offset);
  Node nodeOfGlobal(const llvm::GlobalVariable &global);
  Node nodeOfAddress(const llvm::Value &address);
  Node nodeFor(const llvm::Value *key, llvm::DenseMap<const llvm::Value *, Node> &known);
  Node holding(Token token);
  Node cellAt(const Place &place, bool isWritten);
  Node cellAt(const llvm::Value *address, llvm::Type *accessed, bool isWritten);
  void initialise(const Place &place, const llvm::Constant &value);
  bool storesData(const llvm::Value *address, const llvm::Value *value);
  void noteCast(const llvm::Value *value, const llvm::Value *variable);
  void noteCopy(const llvm::Value *address, const llvm::LoadInst &source);
  void visitStore(const llvm::Value *address, const llvm::Value *value);
  bool movesOnePointer(const llvm::CallBase &copy);
  void visitCopy(const llvm::CallBase &copy);
  void visitIntrinsic(const llvm::IntrinsicInst &call);

  FlowGraph &graph;
  Fields fields;
  const llvm::Module &module;
  const bool hasOneNode;
  std::vector<Token> tokens{Token{}};
  llvm::DenseMap<std::pair<const llvm::Constant *, unsigned>, unsigned> tokenNumbers;
  llvm::DenseMap<const llvm::Value *, Node> nodes, results, variadicArguments;
  std::vector<const llvm::GlobalVariable *> uninitialised;
};

} // namespace leofuzz::flow

#endif
