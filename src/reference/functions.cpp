#include "reference/functions.h"

#include <cmath>
#include <type_traits>

#include "support/error.h"

namespace kiln::reference {
namespace {

using enum Function;

template <typename T, typename Formula>
RowFunction rows_of(Formula) {
  return [](Row row) {
    for (std::int64_t i = 0; i < row.length; ++i) {
      if constexpr (std::is_invocable_v<Formula, T>) {
        row.set(i, Formula()(row.get<T>(1, i)));
      } else {
        row.set(i, Formula()(row.get<T>(1, i), row.get<T>(2, i)));
      }
    }
  };
}

template <typename T>
RowFunction comparison(Function function) {
  switch (function) {
    case kEqual: return rows_of<T>(std::equal_to<T>());
    case kLess: return rows_of<T>(std::less<T>());
    case kLessEqual: return rows_of<T>(std::less_equal<T>());
    case kMin: return rows_of<T>([](T a, T b) { return std::isnan(a) || a < b ? a : b; });
    case kMax: return rows_of<T>([](T a, T b) { return std::isnan(a) || a > b ? a : b; });
    default: bug("the interpreter cannot apply ", function);
  }
}

template <typename T>
RowFunction float_function(Function function) {
  switch (function) {
    case kNeg: return rows_of<T>(std::negate<T>());
    case kAbs: return rows_of<T>([](T x) { return std::abs(x); });
    case kSqrt: return rows_of<T>([](T x) { return std::sqrt(x); });
    case kExp: return rows_of<T>([](T x) { return std::exp(x); });
    case kLog: return rows_of<T>([](T x) { return std::log(x); });
    case kTanh: return rows_of<T>([](T x) { return std::tanh(x); });
    case kErf: return rows_of<T>([](T x) { return std::erf(x); });
    case kFloor: return rows_of<T>([](T x) { return std::floor(x); });
    case kCeil: return rows_of<T>([](T x) { return std::ceil(x); });
    case kRound: return rows_of<T>([](T x) { return std::nearbyint(x); });
    case kSin: return rows_of<T>([](T x) { return std::sin(x); });
    case kCos: return rows_of<T>([](T x) { return std::cos(x); });
    case kTan: return rows_of<T>([](T x) { return std::tan(x); });
    case kAsin: return rows_of<T>([](T x) { return std::asin(x); });
    case kAcos: return rows_of<T>([](T x) { return std::acos(x); });
    case kAtan: return rows_of<T>([](T x) { return std::atan(x); });
    case kSinh: return rows_of<T>([](T x) { return std::sinh(x); });
    case kCosh: return rows_of<T>([](T x) { return std::cosh(x); });
    case kAsinh: return rows_of<T>([](T x) { return std::asinh(x); });
    case kAcosh: return rows_of<T>([](T x) { return std::acosh(x); });
    case kAtanh: return rows_of<T>([](T x) { return std::atanh(x); });
    case kExpm1: return rows_of<T>([](T x) { return std::expm1(x); });
    case kLog1p: return rows_of<T>([](T x) { return std::log1p(x); });
    case kAdd: return rows_of<T>(std::plus<T>());
    case kSub: return rows_of<T>(std::minus<T>());
    case kMul: return rows_of<T>(std::multiplies<T>());
    case kDiv: return rows_of<T>(std::divides<T>());
    case kRem: return rows_of<T>([](T a, T b) { return std::fmod(a, b); });
    case kPow: return rows_of<T>([](T a, T b) { return std::pow(a, b); });
    default: return comparison<T>(function);
  }
}

/// What can overflow is done on these, which wrap.
using Bits = std::uint64_t;
/// Holds every quotient of 64-bit integers, and can be shifted by 64.
using Wide = __int128;

template <typename T>
RowFunction integer_function(Function function) {
  constexpr Bits kWidth = 64;
  switch (function) {
    case kNeg: return rows_of<Bits>(std::negate<Bits>());
    case kAbs: return rows_of<T>([](T x) { return x < 0 ? -Bits(x) : Bits(x); });
    case kNot: return rows_of<Bits>(std::bit_not<Bits>());
    case kAdd: return rows_of<Bits>(std::plus<Bits>());
    case kSub: return rows_of<Bits>(std::minus<Bits>());
    case kMul: return rows_of<Bits>(std::multiplies<Bits>());
    case kDiv: return rows_of<T>([](Wide a, Wide b) { return Bits(b == 0 ? 0 : a / b); });
    case kRem: return rows_of<T>([](Wide a, Wide b) { return Bits(b == 0 ? 0 : a % b); });
    case kAnd: return rows_of<Bits>(std::bit_and<Bits>());
    case kOr: return rows_of<Bits>(std::bit_or<Bits>());
    case kXor: return rows_of<Bits>(std::bit_xor<Bits>());
    case kShiftLeft: return rows_of<Bits>([](Bits x, Bits count) { return count < kWidth ? x << count : 0; });
    case kShiftRight:
      return rows_of<T>([](Wide x, Bits count) { return Bits(x >> (count < kWidth ? count : kWidth)); });
    default: return comparison<T>(function);
  }
}

}  // namespace

DType working_type(DType dtype) {
  if (is_float(dtype)) return compute_type(dtype);
  return is_signed_integer(dtype) ? DType::kInt64 : DType::kUint64;
}

RowFunction row_function(Function function, DType dtype) {
  switch (dtype) {
    case DType::kFloat32: return float_function<float>(function);
    case DType::kFloat64: return float_function<double>(function);
    case DType::kInt64: return integer_function<std::int64_t>(function);
    case DType::kUint64: return integer_function<std::uint64_t>(function);
    default: bug(dtype, " is not a working type");
  }
}

}  // namespace kiln::reference
