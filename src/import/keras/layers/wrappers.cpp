// Layers round another layer. Bidirectional is with the recurrent ones.
#include <algorithm>

#include "import/keras/layers/layers.h"

namespace kiln::keras {
namespace {

using namespace ops;

Value fold_time(Value x) {
  expect_rank(x, 2);
  Shape shape(x.shape().begin() + 1, x.shape().end());
  shape[0] = x.dim(0) * x.dim(1);
  return reshape(x, shape);
}

Value unfold_time(Value x, Value like) {
  expect_rank(x, 1);
  Shape shape = x.shape();
  shape[0] = like.dim(1);
  shape.insert(shape.begin(), like.dim(0));
  return reshape(x, shape);
}

bool holds_state(const Layer& layer) {
  return is_set(layer.config, "stateful") || std::ranges::any_of(layer.parts, holds_state);
}

/// Keras 2 gives the mask of the inner layer, or else one of the steps. Keras 3 knows only that of its input.
Value distributed_mask(const Call& call, const Flow& input, Value inner) {
  if (!call.is_keras2()) return call.version() < kSequencesLoseMasks ? input.mask() : Value();
  if (inner) return unfold_time(inner, input.value());
  return input.mask() ? reduce(Function::kOr, input.mask(), axes_between(2, input.mask().rank())) : Value();
}

Flows time_distributed(Call& call) {
  const Layer& layer = call.part("layer");
  if (holds_state(layer)) unsupported("a stateful layer within it is not supported");
  const Flows inputs = call.operands();
  Flows folded;
  for (const Flow& flow : inputs)
    folded.emplace_back(fold_time(flow.value()), flow.mask() ? fold_time(flow.mask()) : Value());
  Flows results;
  for (const Flow& y : call.apply(layer, folded)) {
    results.emplace_back(unfold_time(y.value(), inputs[0].value()), distributed_mask(call, inputs[0], y.mask()));
  }
  return results;
}

Variables spectral_variables(const Datum&) {
  return {{"kernel", true, Role::kBorrowed}, {"vector_u", true, Role::kFixed}};
}

/// Training has normalised the kernel in place.
Flows spectral_normalization(Call& call) {
  call.ignore("power_iterations");
  expect_inference(call, "changes its weights");
  return call.apply(call.part("layer"), call.operands());
}

}  // namespace

LayerClasses wrapper_layers() {
  return {
      {"SpectralNormalization", spectral_normalization, spectral_variables},
      {"TimeDistributed", time_distributed},
  };
}

}  // namespace kiln::keras
