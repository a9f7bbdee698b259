// Products, scales and activations.
#include "import/coreml/layers.h"
#include "ops/operands.h"

namespace kiln::coreml {
namespace {

using namespace network;
using namespace ops;

Value product_with_weights(Call& call, Value x) {
  const Dim outputs = call.integer("outputs");
  return dense(x, weights_of(call, "weights", {outputs, call.integer("inputs")}), bias_of(call, {outputs}));
}

/// From four axes on, the last three are the features.
Value inner_product(Call& call) {
  const Value x = call.input(0);
  return x.rank() < 4 ? product_with_weights(call, x)
                      : expand_dims(product_with_weights(call, merge_axes(x, -3, -1)), {-2, -1});
}

Value batched_matmul(Call& call) {
  const auto operand = [&](int which, const char* name) {
    return call.flag(name) ? swap_axes(call.input(which), -1, -2) : call.input(which);
  };
  if (call.input_count() == 1) return product_with_weights(call, call.input(0));
  return matmul(operand(0, "transposes_first"), operand(1, "transposes_second"));
}

/// The indices end in `axes` axes of one, of which the first becomes the features.
template <int axes>
Value embedding(Call& call) {
  const Dim outputs = call.integer("outputs");
  const Value table = transpose(weights_of(call, "weights", {outputs, call.integer("inputs")}), {1, 0});
  const Value rows = gather(table, {cast(squeeze(call.input(0), axes_between(-axes, 0)), DType::kInt64)});
  const Value bias = bias_of(call, {outputs});
  return expand_dims(bias ? rows + bias : rows, axes_between(1 - axes, 0));
}

/// One size is that of the channels.
Value against_images(Value x) { return x.rank() == 1 && x.dim(0) != 1 ? expand_dims(x, {1, 2}) : x; }

Value own_tensor(Call& call) { return weights_of(call, "weights", to_shape(call.all_integers("shape"))); }

Value scale(Call& call) {
  const Value y = call.input(0) * against_images(own_tensor(call));
  const Value bias = bias_of(call, to_shape(call.all_integers("bias_shape")));
  return bias ? y + against_images(bias) : y;
}

Value layer_norm(Call& call) {
  const Shape shape = to_shape(call.all_integers("shape"));
  return standardize(call.input(0), axes_between(-std::ssize(shape), 0), call.real("epsilon", 0)) *
             weights_of(call, "gamma", shape) +
         weights_of(call, "beta", shape);
}

/// One for each channel, or one for all.
Value channel_factors(Call& call, const Datum& weights, Value x, const std::string& role) {
  const bool is_one =
      weights["halves"].is_null() ? floats_of(weights["floats"]).size() == 1 : weights["halves"].tensor().size() == 2;
  return against_images(weights_of(call, weights, {is_one ? 1 : x.dim(-3)}, role));
}

Value activation(Call& call) {
  for (const auto& attribute : call.layer().attributes) call.ignore(attribute.first);
  return activated(call, call.layer().attributes, call.input(0));
}

}  // namespace

Value activated(Call& call, const Datum& activation, Value x) {
  if (activation.fields().empty()) fail("an activation has no kind");
  const auto& [kind, settings] = activation.fields()[0];
  if (kind == "prelu") return rectified(x, x * channel_factors(call, settings["alpha"], x, "alpha"));
  if (kind == "parametric_softplus")
    return channel_factors(call, settings["alpha"], x, "alpha") *
           softplus(channel_factors(call, settings["beta"], x, "beta") * x);
  const double alpha = settings["alpha"].is_null() ? 0 : settings["alpha"].real();
  const double beta = settings["beta"].is_null() ? 0 : settings["beta"].real();
  const std::map<std::string_view, std::function<Value()>> kinds{
      {"linear", [&] { return affine(x, alpha, beta); }},
      {"relu", [&] { return relu(x); }},
      {"leaky_relu", [&] { return leaky_relu(x, alpha); }},
      {"thresholded_relu", [&] { return where(less(x, scalar_like(x, alpha)), scalar_like(x, 0), x); }},
      {"tanh", [&] { return tanh(x); }},
      {"scaled_tanh", [&] { return tanh(x * beta) * alpha; }},
      {"sigmoid", [&] { return sigmoid(x); }},
      {"hard_sigmoid", [&] { return hard_sigmoid(x, alpha, beta); }},
      {"elu", [&] { return elu(x, alpha); }},
      {"softsign", [&] { return softsign(x); }},
      {"softplus", [&] { return softplus(x); }},
  };
  if (!kinds.contains(kind)) unsupported("the activation ", quote(kind), " is not supported");
  return kinds.at(kind)();
}

Rows weighted_layers() {
  return {{"innerProduct", inner_product},
          {"batchedMatmul", batched_matmul},
          {"embedding", embedding<3>},
          {"embeddingND", embedding<1>},
          {"scale", scale},
          {"bias", [](Call& call) { return call.input(0) + against_images(own_tensor(call)); }},
          {"loadConstant", [](Call& call) { return with_rank(own_tensor(call), 5); }},
          {"loadConstantND", own_tensor},
          {"layerNormalization", layer_norm},
          {"activation", activation}};
}

}  // namespace kiln::coreml
