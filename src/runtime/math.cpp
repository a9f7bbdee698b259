#include "runtime/math.h"

#include <cmath>

namespace kiln::runtime {

double math(abi::MathFunction function, double x, double y) {
  using enum abi::MathFunction;
  switch (function) {
    case kExp: return std::exp(x);
    case kLog: return std::log(x);
    case kTanh: return std::tanh(x);
    case kErf: return std::erf(x);
    case kPow: return std::pow(x, y);
    case kFmod: return std::fmod(x, y);
    case kSin: return std::sin(x);
    case kCos: return std::cos(x);
    case kTan: return std::tan(x);
    case kAsin: return std::asin(x);
    case kAcos: return std::acos(x);
    case kAtan: return std::atan(x);
    case kSinh: return std::sinh(x);
    case kCosh: return std::cosh(x);
    case kAsinh: return std::asinh(x);
    case kAcosh: return std::acosh(x);
    case kAtanh: return std::atanh(x);
    case kExpm1: return std::expm1(x);
    case kLog1p: return std::log1p(x);
  }
  return NAN;
}

}  // namespace kiln::runtime
