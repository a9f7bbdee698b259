// Complex tensors, each of which is two real ones.
#pragma once

#include <functional>

#include "ir/graph.h"

namespace kiln::ops {

struct Complex {
  /// From a last axis of two parts, as in ops/fourier.h, and back.
  static Complex from_pairs(Value pairs);
  Value pairs() const;
  static Complex from_polar(Value magnitude, Value angle);
  Value magnitude() const;
  Value angle() const;

  Complex conjugate() const;
  Complex scaled(Value factor) const;
  /// For any `product` that is linear in both operands.
  Complex times(const Complex& other, const std::function<Value(Value, Value)>& product) const;
  Complex operator*(const Complex& other) const;
  Complex operator/(const Complex& divisor) const;
  bool operator==(const Complex&) const = default;

  Value real;
  Value imaginary;
};

}  // namespace kiln::ops
