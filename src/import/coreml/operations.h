// The operations of an ML program.
#pragma once

#include "import/coreml/layers.h"

namespace kiln::coreml {

/// Its inputs go by keyword. Those that are text are attributes.
class Operation : public network::Call {
 public:
  using Call::Call;

  Values operands(std::string_view role);
  /// Null if it is absent.
  Value optional_operand(std::string_view role);
  Value operand(std::string_view role);
  Value x() { return operand("x"); }

  /// These must be known while compiling. The lists are empty if they are absent.
  Ints known_integers(std::string_view role);
  std::int64_t known_integer(std::string_view role, std::optional<std::int64_t> fallback = {});
  double known_real(std::string_view role, std::optional<double> fallback = {});
  bool is(std::string_view role) { return known_integer(role, 0) != 0; }
  std::int64_t known_axis(std::int64_t fallback) {
    return ops::normalize_axes({known_integer("axis", fallback)}, x().rank())[0];
  }
  Shape extents(std::string_view role) { return evaluator().extents(operand(role)); }
};

using OperationRows = std::vector<Converter<Operation>>;

OperationRows layer_operations();
OperationRows elementwise_operations();
OperationRows tensor_operations();

}  // namespace kiln::coreml
