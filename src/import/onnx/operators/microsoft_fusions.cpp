// What ONNX Runtime's optimisers make of several operators. Each is taken apart again, since lowering does the fusing.
#include "import/onnx/operators/named_activations.h"
#include "import/onnx/operators/operators.h"
#include "ops/nonlinearities.h"
#include "ops/statistics.h"

namespace kiln::onnx {
namespace {

using namespace ops;

double epsilon(Call& call) { return call.real("epsilon", 1e-12); }

/// An input that has the shape of `x` or broadcasts to it, in the type of `x`.
Value like(Value x, Value given) { return broadcast_to(cast(given, x.dtype()), x.shape()); }

Value plus_input(Call& call, Value x, std::size_t position) {
  const Value addend = call.optional_input(position);
  return addend ? x + like(x, addend) : x;
}

/// The outputs of a node that normalises the last axis of `total`.
Values with_statistics(Call& call, Value y, Value average, Value factor, Value total) {
  const DType dtype = call.input(0).dtype();
  return {cast(y, dtype), cast(average, DType::kFloat32), cast(factor, DType::kFloat32), cast(total, dtype)};
}

Value skip_sum(Call& call, std::size_t bias) {
  const Value x = plus_input(call, widened(call.input(0)), bias);
  return x + like(x, call.input(1));
}

Values skip_layer_normalization(Call& call) {
  const Value x = skip_sum(call, 4);
  const Value y = plus_input(call, standardize(x, {-1}, epsilon(call)) * like(x, call.input(2)), 3);
  return with_statistics(call, y, mean(x, {-1}, kKeepDims), 1.0 / sqrt(variance(x, {-1}) + epsilon(call)), x);
}

Values skip_simplified_layer_normalization(Call& call) {
  const Value x = skip_sum(call, 3);
  const Value factor = inverse_root_mean_square(x, {-1}, epsilon(call));
  return with_statistics(call, x * factor * like(x, call.input(2)), full(call.graph(), factor.type(), 0), factor, x);
}

Values embed_layer_normalization(Call& call) {
  call.ignore("mask_index_type");
  Graph& graph = call.graph();
  const Value words = call.input(0);
  if (words.rank() != 2) fail("expected the axes [batch, length], not ", words.shape());
  Value x = widened(gather(call.input(2), {words}));
  const Value positions = call.input(3);
  if (const Value ids = call.optional_input(8)) {
    x = x + like(x, gather(positions, {ids}));
  } else {
    require(graph, max(words.dim(1) - positions.dim(0), 0),
            {"a length of ", words.dim(1), " is beyond the ", positions.dim(0), " positions"});
    x = x + like(x, slice_axis(positions, 0, 0, words.dim(1)));
  }
  const Value segments = call.optional_input(4);
  if (call.optional_input(1) && segments) x = x + like(x, gather(segments, {call.input(1)}));
  const Value y = plus_input(call, standardize(x, {-1}, epsilon(call)) * like(x, call.input(5)), 6);

  const Value mask = call.optional_input(7);
  const Value lengths = mask ? sum(cast(equal(mask, scalar_like(mask, 1)), DType::kInt32), {1})
                             : full(graph, {DType::kInt32, {words.dim(0)}}, 0);
  return {cast(y, positions.dtype()), lengths, cast(x, positions.dtype())};
}

template <Value (*Formula)(Value)>
Value biased_activation(Call& call) {
  return cast(Formula(plus_input(call, widened(call.input(0)), 1)), call.input(0).dtype());
}

Value quick_gelu(Call& call) {
  return cast(swish(widened(call.input(0)), call.real("alpha", 1.702)), call.input(0).dtype());
}

/// What an operator of the default domain makes of the node.
Value convert_as(std::string_view name, Call& call) {
  return std::get<Value (*)(Call&)>(find_operator(name)->function)(call);
}

Value activated(Call& call, Value x, ActivationParameters parameters) {
  if (!call.has("activation")) return x;
  return cast(named_activation(call.text("activation"), parameters)(widened(x)), x.dtype());
}

Value fused_convolution(Call& call) {
  const Value y = plus_input(call, convert_as("Conv", call), 3);
  const std::vector<double> given = call.reals("activation_params");
  return activated(call, y, {given, {given.begin() + (given.empty() ? 0 : 1), given.end()}});
}

Value fused_gemm(Call& call) {
  ActivationParameters parameters;
  if (call.has("activation_alpha")) parameters.alphas = {call.real("activation_alpha")};
  for (const char* name : {"activation_beta", "activation_gamma"}) {
    if (call.has(name)) parameters.betas.push_back(call.real(name));
  }
  return activated(call, convert_as("Gemm", call), parameters);
}

Value fused_matmul(Call& call) {
  const auto operand = [&](std::size_t position, const char* name) {
    Value x = call.input(position);
    if (call.flag(cat("transBatch", name))) x = move_axis(x, 0, -2);
    return call.flag(cat("trans", name)) && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  const Value a = operand(0, "A");
  const Value y = matmul(a, operand(1, "B"), compute_type(a.dtype()));
  return cast(y * call.real("alpha", 1), a.dtype());
}

}  // namespace

Operators microsoft_fusion_operators() {
  return {
      {"com.microsoft.BiasGelu", biased_activation<gelu>},
      {"com.microsoft.EmbedLayerNormalization", embed_layer_normalization},
      {"com.microsoft.FastGelu", biased_activation<tanh_gelu>},
      {"com.microsoft.FusedConv", fused_convolution},
      {"com.microsoft.FusedGemm", fused_gemm},
      {"com.microsoft.FusedMatMul", fused_matmul},
      {"com.microsoft.Gelu", biased_activation<gelu>},
      {"com.microsoft.QuickGelu", quick_gelu},
      {"com.microsoft.SkipLayerNormalization", skip_layer_normalization},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skip_simplified_layer_normalization},
  };
}

}  // namespace kiln::onnx
