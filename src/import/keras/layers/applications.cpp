// The layers that the networks of keras.applications define for themselves.
#include "import/keras/layers/layers.h"

namespace kiln::keras {
namespace {

Variables layer_scale_variables(const Datum&) { return {{"gamma"}}; }

Value layer_scale(Call& call) {
  call.ignore("init_values");
  const Value x = call.input();
  return x * call.weight("gamma", {call.integer("projection_dim")});
}

Value stochastic_depth(Call& call) {
  if (call.real("drop_path_rate") > 0) expect_inference(call, "is random");
  return call.input();
}

Value scaled_residual(Call& call) {
  const Flows inputs = call.operands();
  if (inputs.size() != 2) fail("it takes two tensors, not ", inputs.size());
  return inputs[0].value() + inputs[1].value() * call.real("scale");
}

}  // namespace

/// Users give classes of their own these names too, so only the module in a .keras file tells.
LayerClasses application_layers() {
  return {
      {"applications.CustomScaleLayer", scaled_residual},
      {"applications.LayerScale", layer_scale, layer_scale_variables},
      {"applications.StochasticDepth", stochastic_depth},
  };
}

}  // namespace kiln::keras
