// From numbers, lists, arrays and traced values to tensors of one type.
#pragma once

#include <optional>

#include "trace/argument.h"

namespace kiln::trace {

/// Finds the type that some operands meet in. It is NumPy's, but float64 comes only from an operand that has it.
class Promotion {
 public:
  void meet(const Argument& operand);
  DType result() const;
  /// Whether the result is a float that no operand asks for, and that float32 could not give exactly.
  bool is_weak_float() const;

 private:
  void meet_strong(DType dtype);

  std::optional<DType> strong_;
  DType weak_ = DType::kBool;
};

/// Whether it is one of Python's numbers, or a weak tensor.
bool is_weak(const Argument& operand);

/// A float is taken to hold any.
bool holds(DType dtype, std::int64_t number);

/// A whole number of Python's that `dtype` cannot hold is refused. Anything else is cast.
Value as_tensor(Draft& draft, const Argument& operand, DType dtype);
/// In the type that it has when it meets nothing.
Value as_tensor(Draft& draft, const Argument& operand);

}  // namespace kiln::trace
