// What flows along the edges of a graph. A tensor may belong to any graph round the one being built.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "import/tensorflow/tensor_list.h"
#include "ops/complex.h"

namespace kiln::tensorflow {

/// Its parts have one type and shape.
using ops::Complex;

/// Stands for a variable.
struct Handle {
  std::string variable;
  /// One of version 1, which is read wherever a tensor is wanted.
  bool is_reference = false;

  bool operator==(const Handle&) const = default;
};

/// A string, or something else that no number depends on. Messages are made of these.
struct Opaque {
  std::string text;

  bool operator==(const Opaque&) const { return true; }
};

/// The result of an operation that is unsupported. That is an error only if an output comes to depend on it.
struct Refused {
  bool operator==(const Refused&) const = default;
};

using Operand = std::variant<Value, Complex, TensorList, Handle, Opaque, Refused>;
using Operands = std::vector<Operand>;

inline bool is_refused(const Operand& operand) { return std::holds_alternative<Refused>(operand); }

}  // namespace kiln::tensorflow
