// Checks signed arithmetic and shifts as -fsanitize=undefined does, but in finished bitcode:
//
//   %sum = add nsw i32 %a, %b   gets, before it,   if (sadd.with.overflow(%a, %b).failed)
//                                                    __ubsan_handle_add_overflow(...)
//
// The run goes on, so one overflow hides nothing behind it. clang marks signed sums and products
// with `nsw`, and leaves no mark on a signed shift. So a shift's base is checked only if both the
// source text and the types of its operand say that it is signed.
#include "added_checks.h"
#include "source_types.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace leofuzz {
namespace {

constexpr char signedBaseMetadata[] = "leofuzz.signed";

bool isSignedInteger(const DIType *type) {
  while (const auto *derived = dyn_cast_or_null<DIDerivedType>(type)) {
    if (derived->getTag() == dwarf::DW_TAG_pointer_type)
      return false;
    type = derived->getBaseType();
  }
  const auto *basic = dyn_cast_or_null<DIBasicType>(type);
  return basic && basic->getEncoding() == dwarf::DW_ATE_signed;
}

// Unless the source has a cast or a suffix that says otherwise. A widened value is an `int`.
bool looksSigned(const Value *value) {
  if (isa<ConstantInt, SExtInst, ZExtInst>(value))
    return true;
  if (const auto *load = dyn_cast<LoadInst>(value))
    return isSignedInteger(
        flow::typeAt(load->getPointerOperand(), load->getModule()->getDataLayout()));
  if (const auto *call = dyn_cast<CallBase>(value)) {
    const Function *callee = directCallee(*call);
    const DISubprogram *source = callee ? callee->getSubprogram() : nullptr;
    return source && source->getType() && source->getType()->getTypeArray().size() > 0 &&
           isSignedInteger(source->getType()->getTypeArray()[0]);
  }
  const auto *operation = dyn_cast<BinaryOperator>(value);
  if (!operation)
    return false;
  switch (operation->getOpcode()) {
  case Instruction::AShr:
  case Instruction::SDiv:
  case Instruction::SRem:
    return true;
  case Instruction::Shl:
    return looksSigned(operation->getOperand(0));
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Xor:
    return looksSigned(operation->getOperand(0)) && looksSigned(operation->getOperand(1));
  default:
    return isa<OverflowingBinaryOperator>(operation) && operation->hasNoSignedWrap();
  }
}

class ArithmeticCheck {
public:
  explicit ArithmeticCheck(BinaryOperator &checked)
      : operation(checked), module(*checked.getModule()), builder(&checked),
        bits(checked.getType()->getIntegerBitWidth()), left(checked.getOperand(0)),
        right(checked.getOperand(1)) {}

  void insert(bool reports) {
    Value *fails = operation.isShift() ? shiftFails() : overflows();
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(fails, &operation, /*Unreachable=*/false));
    builder.SetCurrentDebugLocation(operation.getDebugLoc());
    if (reports)
      callHandler();
    else
      builder.CreateCall(
          InlineAsm::get(FunctionType::get(builder.getVoidTy(), false), "", "", true));
  }

private:
  bool hasSignedBase() const { return operation.getMetadata(signedBaseMetadata) != nullptr; }

  Value *overflows() {
    const unsigned code = operation.getOpcode();
    const Intrinsic::ID checked = code == Instruction::Add   ? Intrinsic::sadd_with_overflow
                                  : code == Instruction::Sub ? Intrinsic::ssub_with_overflow
                                                             : Intrinsic::smul_with_overflow;
    return builder.CreateExtractValue(builder.CreateBinaryIntrinsic(checked, left, right), 1);
  }

  // C++ lets a 1 move into the sign bit, and C does not.
  Value *shiftFails() {
    Value *last = builder.getIntN(bits, bits - 1);
    Value *isTooFar = builder.CreateICmpUGT(right, last);
    if (!hasSignedBase())
      return isTooFar;
    Value *lost = builder.CreateLShr(left, builder.CreateSub(last, builder.CreateAnd(right, last)));
    const StringRef source =
        operation.getDebugLoc()->getScope()->getSubprogram()->getUnit()->getFilename();
    if (source.take_back(2) != ".c")
      lost = builder.CreateLShr(lost, 1);
    return builder.CreateOr(isTooFar, builder.CreateIsNotNull(lost));
  }

  // The handler writes to its data, to remember that it has reported this place.
  Constant *variable(Constant *content) const {
    return new GlobalVariable(module, content->getType(), false, GlobalValue::PrivateLinkage,
                              content);
  }

  Constant *text(StringRef content) const {
    return ConstantDataArray::getString(module.getContext(), content);
  }

  // As compiler-rt's TypeDescriptor: an integer, 2 * log2(bits) + is signed, and a name.
  Constant *typeDescriptor(bool isSigned) {
    const StringRef name = !isSigned ? "'integer'" : bits == 32 ? "'int'" : "'long'";
    return variable(ConstantStruct::getAnon(
        {builder.getInt16(0), builder.getInt16((2 * Log2_32(bits)) + isSigned), text(name)}));
  }

  void callHandler() {
    const DILocation *at = operation.getDebugLoc().get();
    SmallVector<Constant *, 3> data = {
        ConstantStruct::getAnon({variable(text(at->getFilename())), builder.getInt32(at->getLine()),
                                 builder.getInt32(at->getColumn())})};
    if (operation.isShift())
      data.push_back(typeDescriptor(hasSignedBase()));
    data.push_back(typeDescriptor(true));
    const std::string name = operation.isShift()
                                 ? "shift_out_of_bounds"
                                 : std::string(operation.getOpcodeName()) + "_overflow";
    Type *address = bytePointerType(module.getContext()), *word = builder.getInt64Ty();
    builder.CreateCall(module.getOrInsertFunction("__ubsan_handle_" + name, builder.getVoidTy(),
                                                  address, word, word),
                       {builder.CreatePointerCast(variable(ConstantStruct::getAnon(data)), address),
                        builder.CreateZExt(left, word), builder.CreateZExt(right, word)});
  }

  BinaryOperator &operation;
  Module &module;
  IRBuilder<> builder;
  unsigned bits;
  Value *left, *right;
};

} // namespace

void markArithmetic(Module &module, const AddedChecks &checks) {
  MDNode *mark = MDNode::get(module.getContext(), {});
  for (Function &function : module)
    for (Instruction &each : instructions(function)) {
      const Type *type = each.getType();
      if (!isa<BinaryOperator>(each) || !(type->isIntegerTy(32) || type->isIntegerTy(64)))
        continue;
      const bool isSigned = isa<OverflowingBinaryOperator>(each) && each.hasNoSignedWrap();
      if (each.isShift() ? checks.covers("shift", each)
                         : isSigned && checks.covers("overflow", each))
        each.setMetadata(checkedMetadata, mark);
      if (each.getOpcode() == Instruction::Shl && checks.covers("base", each) &&
          looksSigned(each.getOperand(0)))
        each.setMetadata(signedBaseMetadata, mark);
    }
}

void checkArithmetic(Module &module, bool reports) {
  std::vector<BinaryOperator *> marked;
  for (Function &function : module)
    for (Instruction &each : instructions(function))
      if (isa<BinaryOperator>(each) && each.getMetadata(checkedMetadata))
        marked.push_back(cast<BinaryOperator>(&each));
  for (BinaryOperator *operation : marked)
    ArithmeticCheck(*operation).insert(reports);
}

} // namespace leofuzz
