// The operators that Kiln imports. Each family is a file, which ends in its table.
#pragma once

#include <string_view>
#include <vector>

#include "import/converters.h"
#include "import/onnx/call.h"
#include "ops/operands.h"
#include "ops/ops.h"

namespace kiln::onnx {

/// Its name has its domain in front, unless that is the default one. One converter serves every opset.
using Operator = Converter<Call>;

/// Null if there is none.
const Operator* find_operator(std::string_view name);

using Operators = std::vector<Operator>;
Operators activation_operators();
Operators attention_operators();
Operators control_operators();
Operators elementwise_operators();
Operators indexing_operators();
Operators linear_operators();
Operators loss_operators();
Operators microsoft_attention_operators();
Operators microsoft_fusion_operators();
Operators microsoft_quantization_operators();
Operators normalization_operators();
Operators ordering_operators();
Operators packing_operators();
Operators quantization_operators();
Operators random_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators region_operators();
Operators resize_operators();
Operators sampling_operators();
Operators sequence_operators();
Operators shape_operators();
Operators signal_operators();
Operators slicing_operators();
Operators source_operators();
Operators stateful_operators();
Operators token_operators();
Operators windowed_operators();

/// The convolution that the attributes of `call` describe. `x` has the shape of its first input.
Value convolve(Call& call, Value x, Value weights);
/// The same for an average pool.
Value average_pooled(Call& call, Value x);

}  // namespace kiln::onnx
