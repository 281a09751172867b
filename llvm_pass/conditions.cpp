// The job `conditions`: inserts each condition as branches, which then are steps like any other.
//
//   LINE   becomes   if (CONDITION) leofuzz_condition_holds[N] = 1     ; this block is the target
//                    else leofuzz_condition_holds[N] = 0
//                    LINE
//
// A function puts the flag back as it returns, so at a crash it speaks of a call that is on the
// stack. afl_core/conditions has the flags, and the functions that the code calls.
//
// The request is [[N, BLOCK, POSITION, CODE]...], and leofuzz/_static/conditions/code.py describes
// the code. The answer has, for each entry, the new numbers of its blocks by their labels.
#include "conditions.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>

#include <map>

using namespace llvm;

namespace leofuzz {
namespace {

constexpr int64_t whenTrue = 0, whenFalse = 1; // labels

Value *conditionFlag(IRBuilder<> &builder, int64_t number) {
  Module &module = *builder.GetInsertBlock()->getModule();
  auto *flags = cast<GlobalVariable>(
      module.getOrInsertGlobal("leofuzz_condition_holds", ArrayType::get(builder.getInt8Ty(), 0)));
  flags->setThreadLocalMode(GlobalValue::InitialExecTLSModel);
  return builder.CreateConstGEP2_64(flags->getValueType(), flags, 0, number);
}

void setFlag(IRBuilder<> &builder, int64_t number, Value *value) {
  unchecked(builder.CreateStore(value, conditionFlag(builder, number), true));
}

void restoreFlagOnReturn(Function &function, int64_t number) {
  IRBuilder<> builder(firstCodePoint(function.getEntryBlock()));
  builder.SetCurrentDebugLocation({});
  Value *earlier =
      unchecked(builder.CreateLoad(builder.getInt8Ty(), conditionFlag(builder, number), true));
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator()) && !block.getTerminatingMustTailCall()) {
      builder.SetInsertPoint(block.getTerminator());
      builder.SetCurrentDebugLocation({});
      setFlag(builder, number, earlier);
    }
}

// What a request refers to by its place in the program as it was.
class Originals {
public:
  explicit Originals(const ProgramIndex &index) : records(index.module.getIdentifiedStructTypes()) {
    for (BasicBlock *block : index.blocks) {
      starts.push_back(code.size());
      append_range(code, make_pointer_range(*block));
    }
    append_range(globals, make_pointer_range(index.module.globals()));
  }

  Instruction *instruction(int64_t block, int64_t position) const {
    return code.at(starts.at(block) + position);
  }
  GlobalVariable *global(int64_t number) const { return globals.at(number); }

  // The program's own accesses use this type, and slices know a member by it. Linking merges types
  // that look alike, so it may have another name. Null if in doubt.
  StructType *record(StringRef name, uint64_t size, const DataLayout &layout) const {
    SmallVector<StructType *, 4> alike;
    for (StructType *type : records) {
      if (!type->isSized() || layout.getTypeAllocSize(type) != size)
        continue;
      const StringRef own = type->getName().split('.').second.split('.').first;
      if (own.substr(own.rfind(':') + 1) == name.split('<').first)
        return type;
      alike.push_back(type);
    }
    return alike.size() == 1 ? alike.front() : nullptr;
  }

private:
  std::vector<Instruction *> code;
  std::vector<size_t> starts;
  std::vector<GlobalVariable *> globals;
  std::vector<StructType *> records;
};

class Assembler {
public:
  Assembler(const Originals &program, Instruction &point)
      : originals(program), module(*point.getModule()), builder(&point) {
    BasicBlock *head = point.getParent();
    line = head->splitBasicBlock(&point);
    head->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(head);
  }

  // Returns the blocks by their labels.
  std::map<int64_t, BasicBlock *> assemble(int64_t number, const json::Array &code) {
    for (const json::Value &instruction : code) {
      current = &listIn(instruction);
      values.push_back(emit(text(0)));
    }
    for (const int64_t label : {whenTrue, whenFalse}) {
      begin(block(label));
      setFlag(builder, number, builder.getInt8(label == whenTrue));
      builder.CreateBr(line);
    }
    return blocks;
  }

private:
  StringRef text(size_t at) const { return textIn((*current)[at]); }
  int64_t number(size_t at) const { return numberIn((*current)[at]); }
  Value *value(size_t at) const { return values.at(number(at)); }

  Type *type(size_t at) {
    const StringRef name = text(at);
    if (unsigned bits = 0; !name.drop_front().getAsInteger(10, bits))
      return builder.getIntNTy(bits);
    if (name == "ptr")
      return bytePointerType(module.getContext());
    if (name == "x86_fp80")
      return Type::getX86_FP80Ty(module.getContext());
    return name == "float" ? builder.getFloatTy() : builder.getDoubleTy();
  }

  BasicBlock *block(int64_t label) {
    BasicBlock *&known = blocks[label];
    if (!known)
      known = BasicBlock::Create(module.getContext(), "", line->getParent());
    return known;
  }

  Value *begin(BasicBlock *next) {
    next->moveBefore(line);
    builder.SetInsertPoint(next);
    return next;
  }

  Value *pointerTo([[maybe_unused]] Type *target, Value *address) {
#if LLVM_VERSION_MAJOR < 17
    return builder.CreatePointerCast(address, target->getPointerTo());
#else
    return builder.CreatePointerCast(address, builder.getPtrTy());
#endif
  }
  Value *bytes(Value *address) { return pointerTo(builder.getInt8Ty(), address); }

  Value *member() {
    Value *address = value(1);
    uint64_t offset = number(2);
    const DataLayout &layout = module.getDataLayout();
    StructType *record = offset < static_cast<uint64_t>(number(4))
                             ? originals.record(text(3), number(4), layout)
                             : nullptr;
    if (record && record->getNumElements() > 0) {
      const unsigned part = layout.getStructLayout(record)->getElementContainingOffset(offset);
      offset -= layout.getStructLayout(record)->getElementOffset(part);
      address = builder.CreateConstGEP2_32(record, pointerTo(record, address), 0, part);
    }
    return offset ? builder.CreateConstGEP1_64(builder.getInt8Ty(), bytes(address), offset)
                  : bytes(address);
  }

  Value *call() {
    SmallVector<Value *, 3> arguments;
    SmallVector<Type *, 3> parameters;
    for (size_t at = 3; at < current->size(); ++at)
      parameters.push_back(arguments.emplace_back(value(at))->getType());
    CallInst *made = builder.CreateCall(
        module.getOrInsertFunction(text(2), FunctionType::get(type(1), parameters, false)),
        arguments);
    made->setDoesNotThrow();
    return made;
  }

  Value *compare(StringRef kind) {
    for (unsigned each = 0; each <= CmpInst::LAST_ICMP_PREDICATE; ++each)
      if (const auto predicate = static_cast<CmpInst::Predicate>(each);
          CmpInst::getPredicateName(predicate) == text(1) &&
          CmpInst::isIntPredicate(predicate) == (kind == "icmp"))
        return builder.CreateCmp(predicate, value(2), value(3));
    report_fatal_error(Twine("unknown predicate in a condition: ") + text(1), false);
  }

  Value *compute(StringRef kind) {
    for (unsigned code = Instruction::BinaryOpsBegin; code < Instruction::BinaryOpsEnd; ++code)
      if (kind == Instruction::getOpcodeName(code))
        return builder.CreateBinOp(static_cast<Instruction::BinaryOps>(code), value(1), value(2));
    for (unsigned code = Instruction::CastOpsBegin; code < Instruction::CastOpsEnd; ++code)
      if (kind == Instruction::getOpcodeName(code))
        return builder.CreateCast(static_cast<Instruction::CastOps>(code), value(2), type(1));
    report_fatal_error(Twine("unknown instruction in a condition: ") + kind, false);
  }

  Value *emit(StringRef kind) {
    if (kind == "label")
      return begin(block(number(1)));
    if (kind == "jump")
      return builder.CreateBr(block(number(1)));
    if (kind == "branch")
      return builder.CreateCondBr(value(1), block(number(2)), block(number(3)));
    if (kind == "phi") {
      PHINode *phi = builder.CreatePHI(value(1)->getType(), 2);
      phi->addIncoming(value(1), block(number(2)));
      phi->addIncoming(value(3), block(number(4)));
      return phi;
    }
    if (kind == "local")
      return bytes(originals.instruction(number(1), number(2)));
    if (kind == "argument")
      return bytes(builder.GetInsertBlock()->getParent()->getArg(number(1)));
    if (kind == "global")
      return bytes(originals.global(number(1)));
    if (kind == "string")
      return bytes(builder.CreateGlobalString(fromHex(text(1)), "leofuzz.condition.string"));
    if (kind == "integer")
      return ConstantInt::get(cast<IntegerType>(type(1)), text(2), 10);
    if (kind == "real")
      return ConstantFP::get(type(1), text(2));
    if (kind == "load") // a branch on an unset variable would let the optimiser do anything
      return builder.CreateFreeze(
          unchecked(builder.CreateAlignedLoad(type(1), pointerTo(type(1), value(2)), Align(1))));
    if (kind == "element") {
      Type *element = ArrayType::get(builder.getInt8Ty(), number(3));
      return bytes(builder.CreateGEP(element, pointerTo(element, value(1)), value(2)));
    }
    if (kind == "member")
      return member();
    if (kind == "call")
      return call();
    return kind == "icmp" || kind == "fcmp" ? compare(kind) : compute(kind);
  }

  const Originals &originals;
  Module &module;
  IRBuilder<> builder; // it keeps the line's location
  BasicBlock *line;
  std::map<int64_t, BasicBlock *> blocks;
  std::vector<Value *> values;
  const json::Array *current = nullptr;
};

} // namespace

json::Value readRequest(StringRef path) {
  const auto file = MemoryBuffer::getFile(path);
  Expected<json::Value> request = json::parse(file ? (*file)->getBuffer() : "");
  if (!request)
    report_fatal_error(Twine("cannot read ") + path + ": " + toString(request.takeError()), false);
  return std::move(*request);
}

void writeAnswer(StringRef path, const json::Value &answer) {
  std::error_code error;
  raw_fd_ostream file(path, error);
  if (error)
    report_fatal_error(Twine("cannot write ") + path + ": " + error.message(), false);
  file << answer;
}

void insertConditions(const ProgramIndex &index, StringRef path) {
  const json::Value request = readRequest(path);
  const Originals originals(index);
  std::vector<std::map<int64_t, BasicBlock *>> inserted;
  SetVector<std::pair<Function *, int64_t>> flags;
  for (const json::Value &entry : listIn(request)) {
    const json::Array &fields = listIn(entry);
    Instruction &point = *originals.instruction(numberIn(fields[1]), numberIn(fields[2]));
    inserted.push_back(
        Assembler(originals, point).assemble(numberIn(fields[0]), listIn(fields[3])));
    flags.insert({point.getFunction(), numberIn(fields[0])});
  }
  for (const auto &[function, number] : flags)
    restoreFlagOnReturn(*function, number);
  const ProgramIndex renumbered(index.module);
  json::Array answer;
  for (const auto &blocks : inserted) {
    json::Object numbers;
    for (const auto &[label, block] : blocks)
      numbers[itostr(label)] = renumbered.idOf(block);
    answer.push_back(std::move(numbers));
  }
  writeAnswer(path, std::move(answer));
}

} // namespace leofuzz
