#include "import/pytorch/operators/operators.h"

namespace kiln::pytorch {
namespace {

const Operator* find_real_operator(const Statement& statement) {
  static const ConverterTable<Operator> kTable{
      activation_operators, arithmetic_operators,    attention_operators,    backward_operators,  control_operators,
      indexing_operators,   joining_operators,       linear_operators,       logic_operators,     loss_operators,
      ordering_operators,   normalization_operators, random_operators,       recurrent_operators, reduction_operators,
      scatter_operators,    source_operators,        resampling_operators,   unary_operators,     view_operators,
      windowed_operators,   slice_operators,         quantization_operators,
  };
  static const Operator kPythonFunction{"", python_function};
  const bool is_python = statement.overload.empty() && !statement.family.starts_with("higher_order.");
  return is_python ? &kPythonFunction : kTable.find(statement.family);
}

const Operator* find_complex_operator(const Statement& statement) {
  static const ConverterTable<Operator> kTable{complex_operators, fourier_operators};
  return kTable.find(statement.family);
}

}  // namespace

bool is_known(const Statement& statement) { return find_real_operator(statement) || find_complex_operator(statement); }

bool may_give_view(const Statement& statement) {
  const Operator* found = find_real_operator(statement);
  return found && found->sharing != Sharing::kNever;
}

const Operator& real_operator_for(const Statement& statement) {
  const Operator* found = find_real_operator(statement);
  return found ? *found : *find_complex_operator(statement);
}

const Operator& operator_for(const Call& call) {
  if (!call.involves_complex()) return real_operator_for(call.statement());
  const Operator* found = find_complex_operator(call.statement());
  if (!found) unsupported("it is not supported on complex numbers");
  return *found;
}

}  // namespace kiln::pytorch
