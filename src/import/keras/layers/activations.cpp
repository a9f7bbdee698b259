// Layers that are an activation function.
#include "import/keras/layers/layers.h"
#include "import/keras/layers/masked_softmax.h"
#include "import/keras/layers/named_activations.h"
#include "ops/nonlinearities.h"

namespace kiln::keras {
namespace {

using namespace ops;

Value activation_layer(Call& call) { return activation_of(call)(call.operand().value()); }
Value relu_layer(Call& call) { return general_relu(call, call.input()); }
Value elu_layer(Call& call) { return elu(call.input(), call.real("alpha", 1)); }
Value thresholded_layer(Call& call) { return thresholded_relu(call.input(), call.real("theta", 1)); }

Value leaky_layer(Call& call) {
  return leaky_relu(call.input(), call.real(call.has("alpha") ? "alpha" : "negative_slope", 0.3));
}

Variables prelu_variables(const Datum&) { return {{"alpha"}}; }

Value prelu_layer(Call& call) {
  const Value x = call.input();
  Shape shape = x.shape();
  for (const std::int64_t axis : call.axes("shared_axes", x.rank(), Ints())) shape[axis] = 1;
  expect_rank(x, 1);
  return rectified(x, x * call.weight("alpha", {shape.begin() + 1, shape.end()}));
}

Flows softmax_layer(Call& call) {
  const Flows given = call.flows_in(call.argument(1, {"mask"}));
  const Value mask = given.empty() ? call.operand().mask() : given[0].value();
  const Value x = call.input();
  const Ints axes = call.axes("axis", x.rank(), Ints{-1});
  const bool selects = call.flag("robust_masking", !call.is_keras2());
  if (!mask) return {softmax(x, axes)};
  // Unlike other masks, this one broadcasts from the last axis.
  const Value visible = is_float(mask.dtype()) ? less(scalar_like(mask, 0.5), mask) : cast(mask, DType::kBool);
  const Value y = softmax(hide_scores(x, visible, selects), axes);
  return {{call.version() >= kSoftmaxZeroesHidden ? where(visible, y, scalar_like(y, 0)) : y, visible}};
}

}  // namespace

LayerClasses activation_layers() {
  return {
      {"Activation", keeping_mask<activation_layer>},
      {"ELU", keeping_mask<elu_layer>},
      {"LeakyReLU", keeping_mask<leaky_layer>},
      {"PReLU", keeping_mask<prelu_layer>, prelu_variables},
      {"ReLU", keeping_mask<relu_layer>},
      {"Softmax", softmax_layer},
      {"ThresholdedReLU", keeping_mask<thresholded_layer>},
  };
}

}  // namespace kiln::keras
