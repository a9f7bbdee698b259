// The operators that Kiln imports. Each family is a file, which ends in its table.
#pragma once

#include <string_view>
#include <vector>

#include "import/converters.h"
#include "import/tensorflow/call.h"
#include "ops/operands.h"
#include "ops/ops.h"

namespace kiln::tensorflow {

using Operator = Converter<Call>;

/// Null if there is none.
const Operator* find_operator(std::string_view name);

using Operators = std::vector<Operator>;
Operators activation_operators();
Operators arithmetic_operators();
Operators audio_operators();
Operators detection_operators();
Operators image_operators();
Operators indexing_operators();
Operators linear_operators();
Operators logic_operators();
Operators normalization_operators();
Operators ordering_operators();
Operators quantization_operators();
Operators ragged_operators();
Operators random_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators segment_operators();
Operators shape_operators();
Operators slicing_operators();
Operators sparse_operators();
Operators windowed_operators();

/// The converters of operators that are just a function of their inputs.
template <Value (*kFunction)(Value)>
Value unary(Call& call) {
  return kFunction(call.input(0));
}

template <Value (*kFunction)(Value, Value)>
Value binary(Call& call) {
  return kFunction(call.input(0), call.input(1));
}

/// The sizes that the input at `position` holds, or its one size.
Shape extents_from(Call& call, std::size_t position);
Dim extent_from(Call& call, std::size_t position);
/// The axes that `list` names, counted from the start, each once and in ascending order.
Ints distinct_axes(Call& call, Value list, std::int64_t rank);
/// An attribute that says how many outputs there are.
std::int64_t output_count(Call& call, std::string_view name, std::int64_t least = 1);

// Converters that are also parts of fused operators.
Value convolution(Call& call);
Value depthwise_convolution(Call& call);
Value matrix_product(Call& call);
Value mirror_padded(Call& call, Value x, Value paddings);

}  // namespace kiln::tensorflow
