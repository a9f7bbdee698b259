#include "codegen/arithmetic.h"

#include "support/error.h"

namespace kiln::codegen {
namespace {

using enum Function;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

Value* apply_float(llvm::IRBuilder<>& builder, Function function, Value* a, Value* b) {
  switch (function) {
    case kNeg: return builder.CreateFNeg(a);
    case kAbs: return builder.CreateUnaryIntrinsic(intrinsic::fabs, a);
    case kSqrt: return builder.CreateUnaryIntrinsic(intrinsic::sqrt, a);
    case kFloor: return builder.CreateUnaryIntrinsic(intrinsic::floor, a);
    case kCeil: return builder.CreateUnaryIntrinsic(intrinsic::ceil, a);
    case kRound: return builder.CreateUnaryIntrinsic(intrinsic::roundeven, a);
    case kAdd: return builder.CreateFAdd(a, b);
    case kSub: return builder.CreateFSub(a, b);
    case kMul: return builder.CreateFMul(a, b);
    case kDiv: return builder.CreateFDiv(a, b);
    case kEqual: return builder.CreateFCmpOEQ(a, b);
    case kLess: return builder.CreateFCmpOLT(a, b);
    case kLessEqual: return builder.CreateFCmpOLE(a, b);
    default: bug(function, " is not native on floats");
  }
}

Value* apply_integer(llvm::IRBuilder<>& builder, Function function, bool is_signed, Value* a, Value* b) {
  const auto by_sign = [&](auto with, auto without) { return is_signed ? with : without; };
  using Operator = llvm::Instruction;
  using Compare = llvm::CmpInst;
  switch (function) {
    case kNeg: return builder.CreateNeg(a);
    case kAbs: return is_signed ? builder.CreateBinaryIntrinsic(intrinsic::abs, a, builder.getFalse()) : a;
    case kNot: return builder.CreateNot(a);
    case kAdd: return builder.CreateAdd(a, b);
    case kSub: return builder.CreateSub(a, b);
    case kMul: return builder.CreateMul(a, b);
    case kDiv: return builder.CreateBinOp(by_sign(Operator::SDiv, Operator::UDiv), a, b);
    case kRem: return builder.CreateBinOp(by_sign(Operator::SRem, Operator::URem), a, b);
    case kMin: return builder.CreateBinaryIntrinsic(by_sign(intrinsic::smin, intrinsic::umin), a, b);
    case kMax: return builder.CreateBinaryIntrinsic(by_sign(intrinsic::smax, intrinsic::umax), a, b);
    case kAnd: return builder.CreateAnd(a, b);
    case kOr: return builder.CreateOr(a, b);
    case kXor: return builder.CreateXor(a, b);
    case kShiftLeft: return builder.CreateShl(a, b);
    case kShiftRight: return builder.CreateBinOp(by_sign(Operator::AShr, Operator::LShr), a, b);
    case kEqual: return builder.CreateICmpEQ(a, b);
    case kLess: return builder.CreateICmp(by_sign(Compare::ICMP_SLT, Compare::ICMP_ULT), a, b);
    case kLessEqual: return builder.CreateICmp(by_sign(Compare::ICMP_SLE, Compare::ICMP_ULE), a, b);
    default: bug(function, " is not native on integers");
  }
}

Value* cast(llvm::IRBuilder<>& builder, Value* x, DType from, DType to, llvm::Type* type) {
  llvm::Type* half = type->getWithNewType(builder.getHalfTy());
  if (from == DType::kFloat16) return builder.CreateFPExt(builder.CreateBitCast(x, half), type);
  if (to == DType::kFloat16) return builder.CreateBitCast(builder.CreateFPTrunc(x, half), type);
  return builder.CreateCast(llvm::CastInst::getCastOpcode(x, is_signed_integer(from), type, is_signed_integer(to)), x,
                            type);
}

llvm::Type* element_type(llvm::LLVMContext& context, DType dtype) {
  if (dtype == DType::kFloat32) return llvm::Type::getFloatTy(context);
  if (dtype == DType::kFloat64) return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, dtype == DType::kBool ? 1 : 8 * size_of(dtype));
}

}  // namespace

llvm::Type* llvm_type(llvm::LLVMContext& context, loop::Type type) {
  llvm::Type* element = element_type(context, type.dtype);
  return type.lanes == 1 ? element : llvm::FixedVectorType::get(element, type.lanes);
}

llvm::Constant* llvm_constant(llvm::LLVMContext& context, loop::Type type, std::int64_t number) {
  llvm::Type* result = llvm_type(context, type);
  const llvm::APInt bits = llvm::APInt(64, number).trunc(result->getScalarSizeInBits());
  if (result->isIntOrIntVectorTy()) return llvm::ConstantInt::get(result, bits);
  return llvm::ConstantFP::get(result, llvm::APFloat(result->getScalarType()->getFltSemantics(), bits));
}

Value* apply(llvm::IRBuilder<>& builder, const loop::Instruction& instruction, llvm::ArrayRef<Value*> operands) {
  const Function function = instruction.function;
  const DType dtype = instruction.operands[0].type.dtype;
  llvm::Type* type = llvm_type(builder.getContext(), instruction.result.type);
  if (function == kSelect) return builder.CreateSelect(operands[0], operands[1], operands[2]);
  if (function == kBitcast) return builder.CreateBitCast(operands[0], type);
  if (function == kCast) return cast(builder, operands[0], dtype, instruction.result.type.dtype, type);
  if (is_float(dtype)) return apply_float(builder, function, operands.front(), operands.back());
  return apply_integer(builder, function, is_signed_integer(dtype), operands.front(), operands.back());
}

}  // namespace kiln::codegen
