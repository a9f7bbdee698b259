// Activations, and the other operations of neural networks.
#include <cmath>

#include "import/keras/layers/named_activations.h"
#include "import/keras/layers/normalization.h"
#include "import/keras/layers/spatial.h"
#include "import/keras/operations/arguments.h"
#include "ops/blocks.h"
#include "ops/nonlinearities.h"
#include "ops/rectifiers.h"
#include "ops/statistics.h"

namespace kiln::keras {
namespace {

using namespace ops;

/// For those that have no settings.
Value activation_by_name(Call& call) {
  return activate(float_subject(call), std::string(call.layer().definition->name), call.version());
}

template <Value (*Formula)(Call&, Value)>
Value activation_with_settings(Call& call) {
  const Value x = float_subject(call);
  return cast(Formula(call, widened(x)), x.dtype());
}

Value set_celu(Call& call, Value x) { return celu(x, call.real("alpha", 1)); }
Value set_elu(Call& call, Value x) { return elu(x, call.real("alpha", 1)); }
Value set_gelu(Call& call, Value x) { return call.flag("approximate") ? tanh_gelu(x) : gelu(x); }
Value set_glu(Call& call, Value x) { return glu(x, call.integer("axis", -1)); }
Value set_hard_shrink(Call& call, Value x) { return hard_shrink(x, call.real("threshold", 0.5)); }
Value set_leaky_relu(Call& call, Value x) {
  return leaky_relu(x, call.real(call.is_keras2() ? "alpha" : "negative_slope", 0.2));
}
Value set_silu(Call& call, Value x) { return swish(x, call.real("beta", 1)); }
Value set_soft_shrink(Call& call, Value x) { return soft_shrink(x, call.real("threshold", 0.5)); }
Value set_sparsemax(Call& call, Value x) { return sparsemax(x, call.integer("axis", -1)); }
Value set_squareplus(Call& call, Value x) { return squareplus(x, call.real("b", 4)); }

/// With no axis TensorFlow takes the last, and Keras all.
template <Value (*Normalize)(Value, const Ints&)>
Value over_classes(Call& call, Value x) {
  return Normalize(x, call.axes("axis", x.rank(), call.is_keras2() ? Ints{-1} : axes_between(0, x.rank())));
}

Value normalized(Call& call) {
  const Value x = float_subject(call);
  if (call.integer("order", 2) != 2) unsupported("only order = 2 is supported");
  // TensorFlow bounds the square of the length, and Keras the length.
  const double least = call.is_keras2() ? call.real("epsilon", 1e-12) : std::pow(call.real("epsilon", 1e-7), 2);
  return unit_length(x, call.axes("axis", x.rank(), axes_between(0, x.rank())), least);
}

/// Applies a function of images that have their channels last, whichever way the operation has them.
Value with_channels_last(Call& call, const std::function<Value(Value)>& function) {
  const bool first = call.choice<bool>(
      "data_format", {{"channels_last", false}, {"NHWC", false}, {"channels_first", true}, {"NCHW", true}});
  const Value x = as_tensor(call, call.argument(0, {"x", "images"}));
  if (x.rank() != 4) unsupported("expected a batch of images, not ", x.shape());
  return first ? move_axis(function(move_axis(x, 1, -1)), -1, 1) : function(x);
}

Value resized(Call& call) {
  if (call.layer().type.starts_with("tf.compat.v1")) unsupported("TensorFlow 1's resize is not supported");
  for (const char* name : {"preserve_aspect_ratio", "crop_to_aspect_ratio", "pad_to_aspect_ratio"}) {
    if (call.flag(name)) unsupported(name, " is not supported; the layer Resizing is");
  }
  call.ignore({"fill_mode", "fill_value"});
  const std::string method = call.text(call.is_keras2() ? "method" : "interpolation", "bilinear");
  return with_channels_last(call, [&](Value x) {
    return resize_like_tensorflow(x, as_dims(call, call.attribute("size")), method, call.flag("antialias"));
  });
}

template <Value (*Trade)(Value, std::int64_t, DepthOrder)>
Value traded_blocks(Call& call) {
  const std::int64_t size = call.per_axis("block_size", 1)[0];
  return with_channels_last(
      call, [&](Value x) { return move_axis(Trade(move_axis(x, -1, 1), size, DepthOrder::kBlockFirst), 1, -1); });
}

}  // namespace

LayerClasses network_operations() {
  LayerClasses operations{
      {"celu", activation_with_settings<set_celu>},
      {"depth_to_space", traded_blocks<depth_to_space>},
      {"elu", activation_with_settings<set_elu>},
      {"gelu", activation_with_settings<set_gelu>},
      {"glu", activation_with_settings<set_glu>},
      {"hard_shrink", activation_with_settings<set_hard_shrink>},
      {"image.resize", resized},
      {"l2_normalize", normalized},
      {"leaky_relu", activation_with_settings<set_leaky_relu>},
      {"log_softmax", activation_with_settings<over_classes<log_softmax>>},
      {"normalize", normalized},
      {"re_lu", activation_with_settings<general_relu>},
      {"resize", resized},
      {"silu", activation_with_settings<set_silu>},
      {"soft_shrink", activation_with_settings<set_soft_shrink>},
      {"softmax", activation_with_settings<over_classes<softmax>>},
      {"space_to_depth", traded_blocks<space_to_depth>},
      {"sparsemax", activation_with_settings<set_sparsemax>},
      {"squareplus", activation_with_settings<set_squareplus>},
  };
  for (const char* name : {"hard_sigmoid", "hard_silu", "hard_tanh", "log_sigmoid", "mish", "relu", "relu6", "selu",
                           "sigmoid", "softplus", "softsign", "sparse_plus", "sparse_sigmoid", "tanh_shrink"}) {
    operations.push_back({name, activation_by_name});
  }
  return operations;
}

}  // namespace kiln::keras
