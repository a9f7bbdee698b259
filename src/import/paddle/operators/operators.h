// The operators that Kiln imports. Each family is a file, which ends in its table.
#pragma once

#include "import/converters.h"
#include "import/paddle/call.h"
#include "ops/operands.h"
#include "ops/ops.h"

namespace kiln::paddle {

using Operator = Converter<Call>;

/// Null if there is none.
const Operator* find_operator(std::string_view name);

using Operators = std::vector<Operator>;
Operators activation_operators();
Operators array_operators();
Operators binary_operators();
Operators box_operators();
Operators control_operators();
Operators convolution_operators();
Operators decoding_operators();
Operators image_operators();
Operators indexing_operators();
Operators interpolation_operators();
Operators joining_operators();
Operators linear_operators();
Operators normalization_operators();
Operators ordering_operators();
Operators pooling_operators();
Operators quantization_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators region_operators();
Operators shape_operators();
Operators slicing_operators();
Operators source_operators();
Operators suppression_operators();
Operators unary_operators();

/// The outputs of an operator whose one output is several tensors.
Items several(const Values& tensors);

/// The old `slice`, where its input is a tensor array.
Items slice_array(Call& call);

/// Refuses an operation that was saved in training mode.
void expect_inference(Call& call);

/// The first input as [batch, channels, spatial...], whatever its `data_format`, and a result back in that format.
Value channels_first(Call& call);
Value in_data_format(Call& call, Value y);

/// How a window of `sizes` moves over `x`, by the attributes that convolutions and pools share.
ops::Sliding sliding_of(Call& call, Value x, const Shape& sizes);

/// A constant vector.
Value vector_of(Graph& graph, DType dtype, const std::vector<double>& elements);

/// Fails unless `x` has just that rank.
Value of_rank(Value x, std::int64_t rank);

}  // namespace kiln::paddle
