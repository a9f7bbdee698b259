#include "codegen/dot_products.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <algorithm>
#include <bit>

namespace kiln::codegen {
namespace {

using llvm::Value;
using loop::Dot;
using namespace llvm::Intrinsic;

constexpr unsigned kWordBits = 32;
constexpr unsigned kFewestLanes = 4;

/// For vectors of 4, 8 and 16 words.
using ByWidth = std::array<ID, 3>;
constexpr ByWidth kDotBytes{x86_avx512_vpdpbusd_128, x86_avx512_vpdpbusd_256, x86_avx512_vpdpbusd_512};
constexpr ByWidth kDotShorts{x86_avx512_vpdpwssd_128, x86_avx512_vpdpwssd_256, x86_avx512_vpdpwssd_512};
constexpr ByWidth kPairBytes{x86_ssse3_pmadd_ub_sw_128, x86_avx2_pmadd_ub_sw, x86_avx512_pmaddubs_w_512};
constexpr ByWidth kPairShorts{x86_sse2_pmadd_wd, x86_avx2_pmadd_wd, x86_avx512_pmaddw_d_512};

unsigned lanes_of(Value* x) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(x->getType());
  return type != nullptr ? type->getNumElements() : 1;
}

class DotEmitter {
 public:
  DotEmitter(llvm::IRBuilder<>& builder, const Target& target) : builder_(builder), target_(target) {}

  Value* emit(Dot kind, Value* a, Value* b, Value* total) {
    if (kind == Dot::kCommonBits) return count_bits(builder_.CreateAnd(a, b), total);
    const unsigned lanes = lanes_of(total);
    if (lanes < kFewestLanes) return portable(kind, a, b, total);
    if (lanes > (has("avx512bw") ? 16 : has("avx2") ? 8 : kFewestLanes)) return in_halves(kind, a, b, total);
    if (kind == Dot::kSignedBytes && has("dotprod")) {
      return builder_.CreateIntrinsic(total->getType(), aarch64_neon_sdot, {total, parts(a, 8), parts(b, 8)});
    }
    const bool has_vnni = has("avx512vnni") || has("avxvnni");
    if (has_vnni && kind != Dot::kSignedBytes)
      return call(kind == Dot::kShorts ? kDotShorts : kDotBytes, {total, a, b});
    if (has("avx2") && kind == Dot::kShorts)
      return builder_.CreateAdd(total, call(kPairShorts, {parts(a, 16), parts(b, 16)}));
    if (!has("avx2") || kind != Dot::kSmallBytes) return portable(kind, a, b, total);
    Value* pairs = call(kPairBytes, {parts(a, 8), parts(b, 8)});
    return emit(Dot::kShorts, pairs, llvm::ConstantInt::get(pairs->getType(), 1), total);
  }

 private:
  bool has(std::string_view feature) const { return std::ranges::count(target_.features, feature) > 0; }

  /// The same bits, in lanes of that many.
  Value* parts(Value* x, unsigned bits) {
    return builder_.CreateBitCast(
        x, llvm::FixedVectorType::get(builder_.getIntNTy(bits), x->getType()->getPrimitiveSizeInBits() / bits));
  }

  Value* call(const ByWidth& instruction, llvm::ArrayRef<Value*> operands) {
    const unsigned words = operands[0]->getType()->getPrimitiveSizeInBits() / kWordBits;
    return builder_.CreateIntrinsic(instruction[std::countr_zero(words / kFewestLanes)], {}, operands);
  }

  Value* in_halves(Dot kind, Value* a, Value* b, Value* total) {
    const unsigned half = lanes_of(total) / 2;
    llvm::SmallVector<Value*> halves;
    for (const unsigned first : {0U, half}) {
      const auto cut = [&](Value* x) {
        return builder_.CreateShuffleVector(x, llvm::createSequentialMask(first, half, 0));
      };
      const std::array operands{cut(a), cut(b), cut(total)};
      halves.push_back(emit(kind, operands[0], operands[1], operands[2]));
    }
    return llvm::concatenateVectors(builder_, halves);
  }

  Value* portable(Dot kind, Value* a, Value* b, Value* total) {
    const unsigned bits = kind == Dot::kShorts ? 16 : 8;
    for (unsigned low = 0; low < kWordBits; low += bits) {
      const auto field = [&](Value* x, bool is_signed) {
        x = builder_.CreateShl(x, kWordBits - bits - low);
        return is_signed ? builder_.CreateAShr(x, kWordBits - bits) : builder_.CreateLShr(x, kWordBits - bits);
      };
      Value* left = field(a, kind == Dot::kSignedBytes || kind == Dot::kShorts);
      total = builder_.CreateAdd(total, builder_.CreateMul(left, field(b, true)));
    }
    return total;
  }

  /// Without an instruction for words, the counts of the bytes are added as a dot product with ones.
  Value* count_bits(Value* x, Value* total) {
    if (has("avx512vpopcntdq") || !has("avx2") || lanes_of(x) < kFewestLanes) {
      return builder_.CreateAdd(total, builder_.CreateUnaryIntrinsic(ctpop, x));
    }
    Value* counts = builder_.CreateBitCast(builder_.CreateUnaryIntrinsic(ctpop, parts(x, 8)), x->getType());
    return emit(Dot::kSmallBytes, counts, llvm::ConstantInt::get(x->getType(), 0x01010101), total);
  }

  llvm::IRBuilder<>& builder_;
  const Target& target_;
};

}  // namespace

Value* dot(llvm::IRBuilder<>& builder, const Target& target, Dot kind, llvm::ArrayRef<Value*> operands) {
  return DotEmitter(builder, target).emit(kind, operands[0], operands[1], operands[2]);
}

}  // namespace kiln::codegen
