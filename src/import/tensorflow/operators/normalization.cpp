// Biases and normalisations, and the nodes in which TensorFlow's optimiser fuses them with a product.
#include "import/tensorflow/operators/layout.h"
#include "import/tensorflow/operators/operators.h"
#include "ops/nonlinearities.h"
#include "ops/norms.h"
#include "ops/statistics.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;

constexpr double kDefaultEpsilon = 1e-4;

Value with_bias(const Layout& layout, Value x, Value bias) {
  const std::int64_t axis = layout.channel_axis();
  bias =
      require_shape(bias, {x.dim(axis)}, {"expected a bias for each channel of ", x.shape(), ", not ", bias.shape()});
  return x + along_axis(bias, x, axis);
}

/// The scale, the offset, the mean and the variance are the inputs from `first` on.
Value with_stored_statistics(Call& call, Value x, std::size_t first) {
  const Layout layout(call);
  const Value y = batch_norm(layout.to_channels_first(x), call.input(first), call.input(first + 1),
                             call.input(first + 2), call.input(first + 3), call.real("epsilon", kDefaultEpsilon));
  return layout.from_channels_first(y);
}

/// Gives the result, the running mean and variance, and the mean and the variance that it used.
Values with_batch_statistics(Call& call) {
  const Layout layout(call);
  const Value x = layout.to_channels_last(widened(call.input(0)));
  const Ints axes = axes_between(0, x.rank() - 1);
  const Value y = standardize(x, axes, call.real("epsilon", kDefaultEpsilon)) * call.input(1) + call.input(2);
  const Value center = mean(x, axes);
  const Value spread = squeeze(variance(x, axes), axes);
  const Value count = cast(dimension(call.graph(), product(permuted(x.shape(), axes))), x.dtype());
  const double share = call.real("exponential_avg_factor", 1);
  const auto running = [&](Value old, Value fresh) { return share == 1 ? fresh : old * (1 - share) + fresh * share; };
  const Value unbiased = spread * (count / maximum(count - 1, scalar_like(count, 1)));
  return {cast(layout.from_channels_last(y), call.input(0).dtype()), running(call.input(3), center),
          running(call.input(4), unbiased), center, spread};
}

Values fused_batch_norm(Call& call) {
  if (call.flag("is_training", true)) return with_batch_statistics(call);
  call.ignore("exponential_avg_factor");
  return {with_stored_statistics(call, call.input(0), 1), call.input(3), call.input(4), call.input(3), call.input(4)};
}

/// The last output is scratch for a GPU.
Values fused_batch_norm_with_scratch(Call& call) {
  Values results = fused_batch_norm(call);
  results.push_back(scalar_like(results[1], 0));
  return results;
}

Value global_batch_norm(Call& call) {
  const Value gamma = call.input(4);
  const Value scale = call.flag("scale_after_normalization") ? gamma : full(call.graph(), gamma.type(), 1);
  const Value x = move_axis(call.input(0), -1, 1);
  return move_axis(batch_norm(x, scale, call.input(3), call.input(1), call.input(2), call.real("variance_epsilon")), 1,
                   -1);
}

Value local_response(Call& call) {
  const Value x = widened(call.input(0));
  const std::int64_t radius = call.integer("depth_radius", 5);
  const Value energy = sum_of_squares_near(x, -1, radius, radius) * call.real("alpha", 1) + call.real("bias", 1);
  return cast(x * exp(log(energy) * -call.real("beta", 0.5)), call.input(0).dtype());
}

Value fused_activation(Call& call, const std::string& name, Value x) {
  if (name == "Relu") return relu(x);
  if (name == "Relu6") return clamp(x, 0, 6);
  if (name == "Elu") return elu(x, 1);
  if (name == "LeakyRelu") return leaky_relu(x, call.real("leakyrelu_alpha", 0.2));
  if (name == "Tanh") return tanh(x);
  if (name == "Sigmoid") return sigmoid(x);
  if (name == "GeluExact") return gelu(x);
  if (name == "GeluApproximate") return tanh_gelu(x);
  unsupported("the fused operator ", quote(name), " is not supported");
}

/// The product of the first two inputs, and then `fused_ops`, which take the other inputs in turn.
template <Value (*kProduct)(Call&)>
Value fused_product(Call& call) {
  call.ignore({"epsilon", "leakyrelu_alpha", "TArgs", "num_args", "num_host_args"});
  call.choice<bool>("filter_format", {{"HWIO", true}});
  Value y = kProduct(call);
  std::size_t next = 2;
  for (const std::string& name : call.texts("fused_ops")) {
    if (name == "BiasAdd") {
      y = with_bias(Layout(call), y, call.input(next++));
    } else if (name == "Add") {
      y = y + call.input(next++);
    } else if (name == "FusedBatchNorm") {
      y = with_stored_statistics(call, y, next);
      next += 4;
    } else {
      y = fused_activation(call, name, y);
    }
  }
  return y;
}

Value add_bias(Call& call) { return with_bias(Layout(call), call.input(0), call.input(1)); }

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormWithGlobalNormalization", global_batch_norm},
      {"BiasAdd", add_bias},
      {"BiasAddV1", add_bias},
      {"FusedBatchNorm", fused_batch_norm},
      {"FusedBatchNormV2", fused_batch_norm},
      {"FusedBatchNormV3", fused_batch_norm_with_scratch},
      {"LRN", local_response},
      {"_FusedConv2D", fused_product<convolution>},
      {"_FusedDepthwiseConv2dNative", fused_product<depthwise_convolution>},
      {"_FusedMatMul", fused_product<matrix_product>},
  };
}

}  // namespace kiln::tensorflow
