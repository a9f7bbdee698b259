// The operators that Kiln imports. Each family is a file, which ends in its table.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "import/onnx/call.h"
#include "ops/ops.h"

namespace kiln::onnx {

struct Operator {
  /// With its domain in front, unless that is the default one.
  std::string_view name;
  /// One converter serves every opset. It may leave out the last outputs, which are then unsupported.
  std::variant<Value (*)(Call&), Values (*)(Call&), Items (*)(Call&)> converter;

  Items convert(Call& call) const;
};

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

/// `x` in its `compute_type`. Fails unless it is a float.
Value widened(Value x);

/// A tensor of one element as a scalar: exporters often give it a rank of one.
inline Value as_scalar(Value x) { return ops::reshape(x, {}); }

/// The one element of `x`, as `Call::static_integers` gives it.
inline std::int64_t static_integer(const Call& call, Value x, std::string_view role) {
  return call.static_integers(as_scalar(x), role)[0];
}

/// The convolution that the attributes of `call` describe. `x` has the shape of its first input.
Value convolve(Call& call, Value x, Value weights);

/// Fails unless `x` has at least that rank.
void expect_rank(Value x, std::int64_t least);

}  // namespace kiln::onnx
