// Reports the operands of comparisons to afl_core/runtime/hooks/compare_log.c and string_log.c.
//
//   %c = icmp eq i32 %a, %b   gains   call @leofuzz_log_integers(site, block, 4, zext %a, zext %b)
//
// `site` numbers the comparison; `block` is its stable block id, by which the campaign names the
// branches that guard a sequence.
#include "constants.h"
#include "passes.h"
#include "string_calls.h"

using namespace llvm;

namespace leofuzz {
namespace {

class CompareLogger {
public:
  explicit CompareLogger(Module &program) : module(program), builder(program.getContext()) {}

  void visit(Instruction &instruction, unsigned blockId) {
    builder.SetInsertPoint(&instruction);
    block = blockId;
    if (auto *comparison = dyn_cast<ICmpInst>(&instruction))
      logIntegers(comparison->getOperand(0), comparison->getOperand(1), comparison->isRelational());
    else if (instruction.isIntDivRem()) // the processor compares a divisor with zero
      logIntegers(instruction.getOperand(1), Constant::getNullValue(instruction.getType()), false);
    else if (auto *choice = dyn_cast<SwitchInst>(&instruction))
      logSwitch(*choice);
    else if (auto *call = dyn_cast<CallBase>(&instruction))
      logCall(*call);
  }

private:
  // In bytes; 0 for a type that is not logged.
  static unsigned widthOf(const Value *value) {
    const Type *type = value->getType();
    const unsigned bits = type->isIntegerTy() ? type->getIntegerBitWidth() : 0;
    return bits >= 8 && bits <= 64 ? PowerOf2Ceil(bits) / 8 : 0;
  }

  Value *wide(Value *value) { return builder.CreateZExtOrTrunc(value, builder.getInt64Ty()); }
  Value *bytes(Value *value) {
    return builder.CreatePointerCast(value, bytePointerType(module.getContext()));
  }

  void log(StringRef name, ArrayRef<Value *> operands) {
    SmallVector<Value *, 6> arguments{builder.getInt32(nextSite++), builder.getInt32(block)};
    append_range(arguments, operands);
    SmallVector<Type *, 6> types;
    for (const Value *argument : arguments)
      types.push_back(argument->getType());
    auto *type = FunctionType::get(builder.getVoidTy(), types, false);
    builder.CreateCall(module.getOrInsertFunction(name, type), arguments);
  }

  void logIntegers(Value *left, Value *right, bool isOrder) {
    if (isa<Constant>(left))
      std::swap(left, right);
    if (const unsigned width = widthOf(left); width && !isa<Constant>(left))
      log("leofuzz_log_integers",
          {builder.getInt32(width), wide(left), wide(right), builder.getInt32(isa<Constant>(right)),
           builder.getInt32(isOrder)});
  }

  void logSwitch(SwitchInst &choice) {
    const unsigned width = widthOf(choice.getCondition());
    if (width == 0 || choice.getNumCases() == 0)
      return;
    std::vector<uint64_t> values;
    for (const auto &arm : choice.cases())
      values.push_back(arm.getCaseValue()->getZExtValue());
    Constant *table = ConstantDataArray::get(module.getContext(), values);
    auto *cases = cast<GlobalVariable>(
        module.getOrInsertGlobal("leofuzz.cases." + std::to_string(nextSite), table->getType()));
    cases->setInitializer(table);
    cases->setConstant(true);
    cases->setLinkage(GlobalValue::PrivateLinkage);
    log("leofuzz_log_switch", {builder.getInt32(width), wide(choice.getCondition()), bytes(cases),
                               builder.getInt32(values.size())});
  }

  void logCall(CallBase &call) {
    if (const ByteComparison *known = byteComparisonOf(call)) {
      Value *length =
          known->length ? wide(call.getArgOperand(*known->length)) : builder.getInt64(UINT64_MAX);
      log("leofuzz_log_bytes",
          {bytes(call.getArgOperand(known->left)), bytes(call.getArgOperand(known->right)), length,
           builder.getInt32(known->stopsAtNul)});
    } else if (const auto strings = comparisonBy(directCallee(call))) {
      // The call in the program stands for those that the library makes on its behalf.
      if (!comparisonBy(call.getFunction()) && call.arg_size() == directCallee(call)->arg_size())
        logStrings(call, *strings);
    }
  }

  void logStrings(CallBase &call, const StringComparison &strings) {
    auto number = [&](std::optional<unsigned> index, uint64_t otherwise) -> Value * {
      return index ? wide(call.getArgOperand(*index)) : builder.getInt64(otherwise);
    };
    SmallVector<Value *, 8> operands;
    for (const StringOperand &each : {strings.left, strings.right})
      operands.append({runtimeFunction("leofuzz_read_" + each.reader),
                       bytes(call.getArgOperand(each.address)), number(each.size, 0)});
    if (strings.walker.empty()) {
      operands.append({number(strings.start, 0), number(strings.count, UINT64_MAX)});
      log("leofuzz_log_strings", operands);
    } else if (!isAssignedTo(call)) {
      operands[2] = runtimeFunction("leofuzz_walk_" + strings.walker);
      log("leofuzz_log_keys", operands);
    }
  }

  // `table["word"] = value` fills a table. Many of those would fill the log too.
  static bool isAssignedTo(const CallBase &lookUp) {
    return directCallee(lookUp)->getName().contains("EixE") &&
           all_of(lookUp.uses(), [](const Use &use) {
             const auto *call = dyn_cast<CallBase>(use.getUser());
             const Function *callee = call ? directCallee(*call) : nullptr;
             if (isa<StoreInst>(use.getUser()))
               return use.getOperandNo() == StoreInst::getPointerOperandIndex();
             return callee && use.getOperandNo() == 0 &&
                    (isa<MemIntrinsic>(call) || callee->getName().contains("aS"));
           });
  }

  Value *runtimeFunction(const Twine &name) {
    return bytes(module.getOrInsertFunction(name.str(), builder.getVoidTy()).getCallee());
  }

  std::optional<StringComparison> comparisonBy(const Function *function) {
    const auto [entry, isNew] = comparisons.try_emplace(function);
    if (isNew && function)
      entry->second = stringComparisonOf(*function);
    return entry->second;
  }

  Module &module;
  IRBuilder<> builder;
  DenseMap<const Function *, std::optional<StringComparison>> comparisons;
  unsigned block = 0;
  unsigned nextSite = 0;
};

} // namespace

void insertCompareLog(const ProgramIndex &index) {
  CompareLogger logger(index.module);
  for (BasicBlock *block : index.blocks)
    if (canInstrument(*block->getParent()))
      for (Instruction &instruction : *block)
        logger.visit(instruction, index.idOf(block));
  // This variant has no feedback but the log; the runtime still expects the maps.
  defineMap(index.module, "leofuzz_probes", 0);
  defineMap(index.module, "leofuzz_edges", 0);
}

} // namespace leofuzz
