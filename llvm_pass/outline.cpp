// Writes what a program's code and data are, apart from where they stand and what they are called,
// so that leofuzz/_jobs/patch/differences.py can compare two versions of it.
//
// Each function and each named variable takes two lines of JSON. The second is long, and is only
// read where the first differs:
//
//   [symbol, file's name, is a function, digest, digest of the shapes, [symbols that it uses]]
//   [[shape, offsets, layouts, is glue, [[file, line]], [operands], [variables], [symbols],
//     [numbers]]]
//
// An instruction has these parts:
//
//   shape      a digest of its operation, types and constants, less the next two and `numbers`
//   offsets    a digest of where in a struct it points
//   layouts    a digest of those structs' layouts
//   is glue    it only jumps, or passes a result or an exception on, as the compiler saw fit
//   operands   the instructions that it uses or jumps to, by their place in the function
//   variables  [number, name] of each local one that it uses
//   numbers    the integers that it passes or stores, any of which may be __LINE__
#include "passes.h"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MD5.h>
#include <llvm/Support/Path.h>

using namespace llvm;

namespace leofuzz {
namespace {

constexpr unsigned deepestLiteral = 8; // literals may point at each other

int64_t digestOf(StringRef text) { return static_cast<int64_t>(MD5Hash(text)); }

bool isNamedStruct(const Type *type) {
  return type->isStructTy() && !cast<StructType>(type)->isLiteral();
}

bool isLiteral(const GlobalVariable &global) {
  return global.hasPrivateLinkage() && global.hasInitializer();
}

StringRef sourceName(const Value *value) {
  const auto *local = dyn_cast<AllocaInst>(value);
  if (!local)
    return "";
  const auto declarations = declarationsOf(*local);
  return declarations.empty() ? "" : declarations[0]->getVariable()->getName();
}

bool isTemporary(const Value *value) { return isa<AllocaInst>(value) && sourceName(value).empty(); }

bool isGlue(const Instruction &instruction) {
  if (const Value *address = getLoadStorePointerOperand(&instruction))
    return isTemporary(address);
  if (const auto *branch = dyn_cast<BranchInst>(&instruction))
    return branch->isUnconditional();
  if (isa<SwitchInst>(instruction)) {
    const auto *chosen = dyn_cast<LoadInst>(instruction.getOperand(0));
    return chosen && isGlue(*chosen);
  }
  return instruction.isLifetimeStartOrEnd() ||
         isa<ReturnInst, UnreachableInst, BitCastInst, LandingPadInst, ResumeInst, ExtractValueInst,
             InsertValueInst>(instruction);
}

// Their arguments only word a message, with names and lines.
bool reportsFailure(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  const Function *callee = call ? directCallee(*call) : nullptr;
  return callee && hasPrefix(*callee, {"__assert_", "__ubsan_handle_"});
}

bool isListed(const Instruction &instruction) {
  const auto *local = dyn_cast<AllocaInst>(&instruction);
  return !isa<DbgInfoIntrinsic>(instruction) && !(local && local->isStaticAlloca());
}

// Gathers the parts of one instruction, or of one variable.
class Sketch {
public:
  Sketch(const DataLayout &dataLayout, StringRef path)
      : layout(dataLayout), fileName(sys::path::filename(path)) {}

  void add(uint64_t number) { shape += std::to_string(number) + ' '; }
  void addType(Type *type);
  void addOperation(const Instruction &instruction);
  void addConstant(const Constant &constant, unsigned depth = 0);
  void addContent(const Constant &constant, uint64_t offset, unsigned depth);
  void addAddress(const GEPOperator &address); // less its base, and indexes that vary

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): the results
  std::string shape, offsets, layouts;
  json::Array symbols;
  // NOLINTEND(misc-non-private-member-variables-in-classes)

private:
  void addLiteral(const GlobalVariable &literal, unsigned depth);
  void addLayout(StructType *record);

  const DataLayout &layout;
  StringRef fileName;
};

// A struct's size is left out, or one new field would change every use of every other.
void Sketch::addType(Type *type) {
  if (type->isArrayTy()) {
    add(type->getArrayNumElements());
    addType(type->getArrayElementType());
    return;
  }
  add(type->getTypeID());
  if (type->isSized() && !isNamedStruct(type))
    add(layout.getTypeSizeInBits(type).getKnownMinValue());
}

void Sketch::addLayout(StructType *record) {
  const StructLayout *fields = layout.getStructLayout(record);
  for (unsigned index = 0; index < record->getNumElements(); ++index)
    layouts += std::to_string(fields->getElementOffset(index)) + ' ';
  layouts += std::to_string(fields->getSizeInBytes()) + ';';
}

void Sketch::addAddress(const GEPOperator &address) {
  for (auto step = gep_type_begin(address); step != gep_type_end(address); ++step) {
    const auto *index = dyn_cast<ConstantInt>(step.getOperand());
    if (StructType *record = step.getStructTypeOrNull(); record && index) {
      const uint64_t offset =
          layout.getStructLayout(record)->getElementOffset(index->getZExtValue());
      offsets += std::to_string(offset) + ' ';
      addLayout(record);
    } else if (index) {
      add(index->getLimitedValue());
    }
    addType(step.getIndexedType());
  }
}

void Sketch::addOperation(const Instruction &instruction) {
  add(isa<InvokeInst>(instruction) ? unsigned{Instruction::Call} : instruction.getOpcode());
  addType(instruction.getType());
  if (const auto *comparison = dyn_cast<CmpInst>(&instruction))
    add(comparison->getPredicate());
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    add(update->getOperation());
  if (const auto *part = dyn_cast<ExtractValueInst>(&instruction))
    add(part->getIndices().back());
  if (const auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction))
    for (const int lane : shuffle->getShuffleMask())
      add(lane);
  if (const auto *local = dyn_cast<AllocaInst>(&instruction))
    addType(local->getAllocatedType());
  if (isa<OverflowingBinaryOperator>(instruction))
    add(instruction.hasNoSignedWrap());
}

// __func__ changes with a rename, and __FILE__ with the folder of the build.
void Sketch::addLiteral(const GlobalVariable &literal, unsigned depth) {
  const auto *text = dyn_cast<ConstantDataSequential>(literal.getInitializer());
  const bool isFile = text && text->isCString() && !fileName.empty() &&
                      sys::path::filename(text->getAsCString()) == fileName;
  if (isFile || depth > deepestLiteral ||
      hasPrefix(literal, {"__func__.", "__FUNCTION__.", "__PRETTY_FUNCTION__."}))
    return;
  addType(literal.getValueType());
  addContent(*literal.getInitializer(), 0, depth + 1);
}

void Sketch::addConstant(const Constant &constant, unsigned depth) {
  const auto *bare = constant.getType()->isPointerTy() && !isa<GEPOperator>(constant)
                         ? cast<Constant>(constant.stripPointerCastsAndAliases())
                         : &constant;
  const auto *variable = dyn_cast<GlobalVariable>(bare);
  if (variable && isLiteral(*variable)) {
    addLiteral(*variable, depth);
  } else if (isa<GlobalValue>(bare)) {
    shape += "@ ";
    symbols.push_back(validText(bare->getName()));
  } else if (const auto *address = dyn_cast<GEPOperator>(bare)) {
    // The first field's address is the struct's own, with no GEP, so a field adds no shape.
    const size_t length = shape.size();
    addAddress(*address);
    if (isNamedStruct(address->getSourceElementType()) && address->getNumIndices() == 2 &&
        !address->getResultElementType()->isArrayTy())
      shape.resize(length);
    addConstant(*cast<Constant>(address->getPointerOperand()), depth);
  } else if (const auto *expression = dyn_cast<ConstantExpr>(bare)) {
    add(expression->getOpcode());
    for (const Value *operand : expression->operand_values())
      addConstant(*cast<Constant>(operand), depth);
  } else if (isa<ConstantAggregate>(bare)) {
    addContent(*bare, 0, depth);
  } else if (const auto *data = dyn_cast<ConstantDataSequential>(bare)) {
    shape += data->getRawDataValues();
  } else if (isa<ConstantInt, ConstantFP>(bare)) {
    raw_string_ostream(shape) << *bare << ' ';
  } else {
    add(bare->getValueID());
  }
}

// What is not zero, and where.
void Sketch::addContent(const Constant &constant, uint64_t offset, unsigned depth) {
  if (constant.isNullValue() || isa<UndefValue>(constant))
    return;
  if (!isa<ConstantAggregate>(constant)) {
    add(offset);
    addConstant(constant, depth);
    return;
  }
  auto *record = dyn_cast<StructType>(constant.getType());
  for (unsigned index = 0; index < constant.getNumOperands(); ++index) {
    const auto &part = *cast<Constant>(constant.getOperand(index));
    const uint64_t stride = layout.getTypeAllocSize(part.getType()).getKnownMinValue();
    const uint64_t inner =
        record ? uint64_t{layout.getStructLayout(record)->getElementOffset(index)} : index * stride;
    addContent(part, offset + inner, depth);
  }
}

class FunctionOutline {
public:
  FunctionOutline(const ProgramIndex &programIndex, const Function &function);
  void write(raw_ostream &out, const Function &function);

private:
  void add(const Instruction &instruction);
  void addOperand(const Use &use, Sketch &sketch);

  const ProgramIndex &index;
  DenseMap<const Value *, unsigned> places, variableNumbers;
  json::Array body, symbols;
  json::Array operands, variables, numbers; // of the instruction at hand
  std::string whole, shapes;
};

FunctionOutline::FunctionOutline(const ProgramIndex &programIndex, const Function &function)
    : index(programIndex) {
  unsigned count = 0;
  for (const BasicBlock &block : function) {
    places[&block] = count;
    for (const Instruction &instruction : block)
      if (isListed(instruction))
        places[&instruction] = count++;
  }
  for (const Instruction &instruction : instructions(function))
    if (isListed(instruction))
      add(instruction);
}

void FunctionOutline::addOperand(const Use &use, Sketch &sketch) {
  const Value *value = use.get();
  const auto *integer = dyn_cast<ConstantInt>(value);
  if (const auto place = places.find(value); place != places.end()) {
    if (isa<BasicBlock>(value) && isa<InvokeInst>(use.getUser()))
      return; // so that it is like a call
    operands.push_back(place->second);
    whole += std::to_string(place->second) + '%';
  } else if (const auto *local = dyn_cast<AllocaInst>(value)) {
    const unsigned number =
        variableNumbers.try_emplace(local, variableNumbers.size()).first->second;
    variables.push_back(json::Array{number, validText(sourceName(local))});
    sketch.addType(local->getAllocatedType());
    sketch.addConstant(*cast<Constant>(local->getArraySize()));
    whole += std::to_string(number) + 'v';
  } else if (const auto *argument = dyn_cast<Argument>(value)) {
    sketch.add(argument->getArgNo());
  } else if (integer && integer->getBitWidth() <= 64 && isa<CallBase, StoreInst>(use.getUser())) {
    sketch.shape += "# ";
    sketch.addType(integer->getType());
    numbers.push_back(integer->getSExtValue());
    whole += std::to_string(integer->getSExtValue()) + '#';
  } else if (const auto *constant = dyn_cast<Constant>(value)) {
    sketch.addConstant(*constant);
  } else if (const auto *assembly = dyn_cast<InlineAsm>(value)) {
    sketch.shape += assembly->getAsmString();
  }
}

void FunctionOutline::add(const Instruction &instruction) {
  const DILocation *location = instruction.getDebugLoc().get();
  Sketch sketch(index.module.getDataLayout(), location ? location->getFilename() : "");
  sketch.addOperation(instruction);
  if (const auto *address = dyn_cast<GEPOperator>(&instruction))
    sketch.addAddress(*address);
  for (const Use &use : instruction.operands()) {
    const bool isIndex = isa<GEPOperator>(instruction) && use.getOperandNo() > 0;
    if (!(isIndex && isa<ConstantInt>(use)) && (!reportsFailure(instruction) || isa<Function>(use)))
      addOperand(use, sketch);
  }
  if (const auto *choice = dyn_cast<SwitchInst>(&instruction))
    for (const auto &entry : choice->cases())
      sketch.addConstant(*entry.getCaseValue());
  json::Array lines;
  for (const SourceLine &line : index.linesOf(instruction))
    lines.push_back(json::Array{line.file, line.line});
  shapes += sketch.shape + '\n';
  whole += sketch.offsets;
  whole += '\n';
  symbols.insert(symbols.end(), sketch.symbols.begin(), sketch.symbols.end());
  body.push_back(json::Array{digestOf(sketch.shape), digestOf(sketch.offsets),
                             digestOf(sketch.layouts), isGlue(instruction), std::move(lines),
                             std::exchange(operands, {}), std::exchange(variables, {}),
                             std::move(sketch.symbols), std::exchange(numbers, {})});
}

void FunctionOutline::write(raw_ostream &out, const Function &function) {
  const DISubprogram *source = function.getSubprogram();
  const StringRef file = source ? sys::path::filename(source->getFilename()) : "";
  out << json::Value(json::Array{validText(function.getName()), validText(file), true,
                                 digestOf(shapes + whole), digestOf(shapes), std::move(symbols)})
      << '\n'
      << json::Value(std::move(body)) << '\n';
}

void writeVariable(raw_ostream &out, const GlobalVariable &variable) {
  SmallVector<DIGlobalVariableExpression *, 1> declarations;
  variable.getDebugInfo(declarations);
  const StringRef path = declarations.empty() ? "" : declarations[0]->getVariable()->getFilename();
  Sketch sketch(variable.getParent()->getDataLayout(), path);
  sketch.addType(variable.getValueType());
  sketch.add(variable.isConstant());
  sketch.addContent(*variable.getInitializer(), 0, 0);
  const int64_t digest = digestOf(sketch.shape + sketch.offsets);
  out << json::Value(json::Array{validText(variable.getName()),
                                 validText(sys::path::filename(path)), false, digest, digest,
                                 std::move(sketch.symbols)})
      << "\n[]\n";
}

} // namespace

void writeOutline(const ProgramIndex &index, StringRef path) {
  std::error_code error;
  raw_fd_ostream out(path, error);
  if (error)
    report_fatal_error(Twine("cannot write ") + path + ": " + error.message(), false);
  for (const GlobalVariable &variable : index.module.globals())
    if (variable.hasInitializer() && !isLiteral(variable))
      writeVariable(out, variable);
  for (const Function *function : index.functions)
    if (!function->isDeclaration())
      FunctionOutline(index, *function).write(out, *function);
}

} // namespace leofuzz
