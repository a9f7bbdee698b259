#include "codegen/extrema.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include <optional>

namespace kiln::codegen {
namespace {

using namespace llvm::PatternMatch;
using llvm::Value;

/// `x` held to one side of `limit`. It is `x` if either is NaN.
struct Clamp {
  llvm::Intrinsic::ID extremum;
  Value* x;
  Value* limit;
};

llvm::FCmpInst* comparison_of(Value* value, llvm::CmpInst::Predicate predicate) {
  auto* select = llvm::dyn_cast<llvm::SelectInst>(value);
  auto* comparison = select ? llvm::dyn_cast<llvm::FCmpInst>(select->getCondition()) : nullptr;
  return comparison && comparison->getPredicate() == predicate ? comparison : nullptr;
}

std::optional<Clamp> as_clamp(Value* value) {
  const llvm::FCmpInst* less = comparison_of(value, llvm::CmpInst::FCMP_OLT);
  if (less == nullptr) return std::nullopt;
  Value* low = less->getOperand(0);
  Value* high = less->getOperand(1);
  if (match(value, m_Select(m_Value(), m_Specific(high), m_Specific(low))))
    return Clamp{llvm::Intrinsic::maximum, low, high};
  if (match(value, m_Select(m_Value(), m_Specific(low), m_Specific(high))))
    return Clamp{llvm::Intrinsic::minimum, high, low};
  return std::nullopt;
}

/// A clamp whose limit is a number, or is the result where it is not.
std::optional<Clamp> as_extremum(llvm::Instruction& instruction) {
  if (const llvm::FCmpInst* equal = comparison_of(&instruction, llvm::CmpInst::FCMP_OEQ)) {
    const std::optional<Clamp> clamp = as_clamp(instruction.getOperand(1));
    Value* otherwise = instruction.getOperand(2);
    const bool tests_for_nan = equal->getOperand(0) == otherwise && equal->getOperand(1) == otherwise;
    return clamp && tests_for_nan && clamp->limit == otherwise ? clamp : std::nullopt;
  }
  // A model's own selection may look the same, and against zero it has to keep the sign of a zero.
  const std::optional<Clamp> clamp = as_clamp(&instruction);
  return clamp && match(clamp->limit, m_CombineAnd(m_NonNaN(), m_NonZeroFP())) ? clamp : std::nullopt;
}

}  // namespace

void recognize_extrema(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (const std::optional<Clamp> clamp = as_extremum(instruction)) {
      llvm::IRBuilder<> builder(&instruction);
      instruction.replaceAllUsesWith(builder.CreateBinaryIntrinsic(clamp->extremum, clamp->x, clamp->limit));
    }
  }
}

}  // namespace kiln::codegen
