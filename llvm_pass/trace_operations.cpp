// Which of the runtime's operations each instruction and intrinsic is.
#include "trace_runtime.h"

using namespace llvm;

namespace leofuzz {
namespace {

struct Equivalent {
  unsigned code;
  lf_op op;
  unsigned operands = 2;
  lf_op overflow = LF_OP_NONE;
};

// A truncation, and a cast to or from a pointer, is ZEXT too: the site has both widths.
constexpr Equivalent tracedInstructions[] = {
    {Instruction::Add, LF_OP_ADD},          {Instruction::Sub, LF_OP_SUB},
    {Instruction::Mul, LF_OP_MUL},          {Instruction::UDiv, LF_OP_UDIV},
    {Instruction::SDiv, LF_OP_SDIV},        {Instruction::URem, LF_OP_UREM},
    {Instruction::SRem, LF_OP_SREM},        {Instruction::Shl, LF_OP_SHL},
    {Instruction::LShr, LF_OP_LSHR},        {Instruction::AShr, LF_OP_ASHR},
    {Instruction::And, LF_OP_AND},          {Instruction::Or, LF_OP_OR},
    {Instruction::Xor, LF_OP_XOR},          {Instruction::Select, LF_OP_SELECT, 3},
    {Instruction::ZExt, LF_OP_ZEXT, 1},     {Instruction::SExt, LF_OP_SEXT, 1},
    {Instruction::Trunc, LF_OP_ZEXT, 1},    {Instruction::PtrToInt, LF_OP_ZEXT, 1},
    {Instruction::IntToPtr, LF_OP_ZEXT, 1}, {Instruction::BitCast, LF_OP_ZEXT, 1},
    {Instruction::Freeze, LF_OP_ZEXT, 1},
};

constexpr Equivalent tracedPredicates[] = {
    {CmpInst::ICMP_EQ, LF_OP_EQ},   {CmpInst::ICMP_NE, LF_OP_NE},   {CmpInst::ICMP_ULT, LF_OP_ULT},
    {CmpInst::ICMP_ULE, LF_OP_ULE}, {CmpInst::ICMP_SLT, LF_OP_SLT}, {CmpInst::ICMP_SLE, LF_OP_SLE},
};

constexpr Equivalent tracedIntrinsics[] = {
    {Intrinsic::uadd_with_overflow, LF_OP_ADD, 2, LF_OP_UADD_OVERFLOW},
    {Intrinsic::sadd_with_overflow, LF_OP_ADD, 2, LF_OP_SADD_OVERFLOW},
    {Intrinsic::usub_with_overflow, LF_OP_SUB, 2, LF_OP_USUB_OVERFLOW},
    {Intrinsic::ssub_with_overflow, LF_OP_SUB, 2, LF_OP_SSUB_OVERFLOW},
    {Intrinsic::umul_with_overflow, LF_OP_MUL, 2, LF_OP_UMUL_OVERFLOW},
    {Intrinsic::smul_with_overflow, LF_OP_MUL, 2, LF_OP_SMUL_OVERFLOW},
    {Intrinsic::uadd_sat, LF_OP_UADD_SATURATE},
    {Intrinsic::sadd_sat, LF_OP_SADD_SATURATE},
    {Intrinsic::usub_sat, LF_OP_USUB_SATURATE},
    {Intrinsic::ssub_sat, LF_OP_SSUB_SATURATE},
    {Intrinsic::umin, LF_OP_UMIN},
    {Intrinsic::umax, LF_OP_UMAX},
    {Intrinsic::smin, LF_OP_SMIN},
    {Intrinsic::smax, LF_OP_SMAX},
    {Intrinsic::abs, LF_OP_ABS, 1},
    {Intrinsic::bswap, LF_OP_BSWAP, 1},
    {Intrinsic::bitreverse, LF_OP_BITREVERSE, 1},
    {Intrinsic::ctpop, LF_OP_CTPOP, 1},
    {Intrinsic::ctlz, LF_OP_CTLZ, 1},
    {Intrinsic::cttz, LF_OP_CTTZ, 1},
    {Intrinsic::fshl, LF_OP_FSHL, 3},
    {Intrinsic::fshr, LF_OP_FSHR, 3},
    {Intrinsic::expect, LF_OP_ZEXT, 1},
    {Intrinsic::expect_with_probability, LF_OP_ZEXT, 1},
};

TracedOperation equivalentOf(Instruction &instruction, ArrayRef<Equivalent> table, unsigned code) {
  TracedOperation operation;
  const auto *found = find_if(table, [&](const Equivalent &each) { return each.code == code; });
  if (found == table.end())
    return operation;
  operation.op = found->op;
  operation.overflow = found->overflow;
  operation.operands.append(instruction.op_begin(), instruction.op_begin() + found->operands);
  return operation;
}

TracedOperation anyOperationOf(Instruction &instruction) {
  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction))
    return equivalentOf(instruction, tracedIntrinsics, intrinsic->getIntrinsicID());
  const auto *comparison = dyn_cast<ICmpInst>(&instruction);
  if (!comparison)
    return equivalentOf(instruction, tracedInstructions, instruction.getOpcode());
  TracedOperation operation =
      equivalentOf(instruction, tracedPredicates, comparison->getPredicate());
  if (operation.op == LF_OP_NONE) {
    operation = equivalentOf(instruction, tracedPredicates, comparison->getSwappedPredicate());
    std::swap(operation.operands[0], operation.operands[1]);
  }
  return operation;
}

} // namespace

TracedOperation tracedOperationOf(Instruction &instruction) {
  TracedOperation operation = anyOperationOf(instruction);
  if (operation.op == LF_OP_NONE || !hasLabel(instruction.getType()) ||
      !all_of(operation.operands, [](const Value *each) { return tracedBits(each->getType()); }))
    return {};
  if (isa<OverflowingBinaryOperator>(instruction) && instruction.hasNoSignedWrap())
    operation.flags |= LF_SITE_SIGNED;
  if (operation.operands.back()->getType()->isPointerTy())
    operation.flags |= LF_SITE_POINTERS;
  return operation;
}

} // namespace leofuzz
