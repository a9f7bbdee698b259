#include "import/tflite/operators/operators.h"

namespace kiln::tflite {

using namespace ops;
using enum DType;

const Operator* find_operator(std::string_view name, bool is_custom) {
  static const ConverterTable<Operator> builtin{
      activation_operators, arithmetic_operators, control_operators,       conversion_operators, indexing_operators,
      linear_operators,     lstm_operators,       normalization_operators, pooling_operators,    recurrent_operators,
      reduction_operators,  resize_operators,     shape_operators,         slicing_operators,    source_operators,
      stablehlo_operators,  suppression_operators};
  static const ConverterTable<Operator> custom{custom_detection_operators, custom_linear_operators,
                                               custom_speech_operators};
  return (is_custom ? custom : builtin).find(name);
}

Value zero_code(Call& call) { return scalar(call.graph(), call.result().dtype, call.result().code_of_zero()); }

void expect_exact_rank(Value x, std::int64_t rank) {
  if (x.rank() != rank) fail("expected a tensor of rank ", rank, ", not ", x.shape());
}

Complex complex_parts(Value x) {
  if (x.dtype() != kUint64) fail("expected complex numbers, not ", x.type());
  return {bitcast(cast(x, kUint32), kFloat32), bitcast(cast(shift_right(x, 32), kUint32), kFloat32)};
}

Value complex_of(const Complex& z) {
  const auto bits = [](Value part) { return cast(bitcast(cast(part, kFloat32), kUint32), kUint64); };
  const Value low = bits(z.real);
  return map(Function::kOr, {low, shift_left(bits(z.imaginary), 32)});
}

}  // namespace kiln::tflite
