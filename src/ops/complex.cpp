#include "ops/complex.h"

#include "ops/arithmetic.h"
#include "ops/ops.h"
#include "ops/rearranging.h"
#include "ops/special_functions.h"

namespace kiln::ops {

Complex Complex::from_pairs(Value pairs) {
  require(pairs.graph(), pairs.dim(-1) - 2, {"expected a last axis of two parts, not ", pairs.shape()});
  return {squeeze(slice_axis(pairs, -1, 0, 1), {-1}), squeeze(slice_axis(pairs, -1, 1, 1), {-1})};
}

Value Complex::pairs() const { return stack({real, imaginary}, -1); }

Complex Complex::from_polar(Value magnitude, Value angle) {
  return Complex{map(Function::kCos, {angle}), map(Function::kSin, {angle})}.scaled(magnitude);
}

Value Complex::magnitude() const { return hypot(real, imaginary); }

Value Complex::angle() const { return atan2(imaginary, real); }

Complex Complex::conjugate() const { return {real, -imaginary}; }

Complex Complex::scaled(Value factor) const { return {real * factor, imaginary * factor}; }

Complex Complex::times(const Complex& other, const std::function<Value(Value, Value)>& product) const {
  const Values terms{product(real, other.real), product(imaginary, other.imaginary), product(real, other.imaginary),
                     product(imaginary, other.real)};
  return {terms[0] - terms[1], terms[2] + terms[3]};
}

Complex Complex::operator*(const Complex& other) const { return times(other, std::multiplies()); }

Complex Complex::operator/(const Complex& divisor) const {
  const Value magnitude = divisor.magnitude();
  const Complex turned = *this * Complex{divisor.real / magnitude, -divisor.imaginary / magnitude};
  return {turned.real / magnitude, turned.imaginary / magnitude};
}

}  // namespace kiln::ops
