// Activation functions, and dropout.
#include "import/paddle/operators/operators.h"
#include "import/slicing.h"
#include "ops/nonlinearities.h"
#include "ops/rearranging.h"
#include "ops/rectifiers.h"
#include "ops/statistics.h"

namespace kiln::paddle {
namespace {

using namespace ops;

template <Value (*kFunction)(Value)>
Value plain(Call& call) {
  return cast(kFunction(widened(call.input(0))), call.input(0).dtype());
}

/// For a function with settings, which computes in at least float32.
template <Value (*kFunction)(Call&, Value)>
Value tuned(Call& call) {
  return cast(kFunction(call, widened(call.input(0))), call.input(0).dtype());
}

Value any_gelu(Call& call, Value x) { return call.flag("approximate") ? tanh_gelu(x) : gelu(x); }
Value any_elu(Call& call, Value x) { return elu(x, call.real("alpha", 1)); }
Value any_celu(Call& call, Value x) { return celu(x, call.real("alpha", 1)); }
Value any_selu(Call& call, Value x) { return selu(x, call.real("alpha"), call.real("scale")); }
Value any_swish(Call& call, Value x) {
  return call.real("beta", 1) == 1 ? x * sigmoid(x) : swish(x, call.real("beta"));
}
Value any_softplus(Call& call, Value x) { return scaled_softplus(x, call.real("beta", 1), call.real("threshold", 20)); }
Value any_mish(Call& call, Value x) { return x * tanh(scaled_softplus(x, 1, call.real("lambda", 20))); }
Value any_log_softmax(Call& call, Value x) { return log_softmax(x, {call.integer("axis", -1)}); }
Value scaled_tanh(Call& call, Value x) { return tanh(x * call.real("scale_a")) * call.real("scale_b"); }

Value any_hard_sigmoid(Call& call, Value x) {
  return hard_sigmoid(x, call.real("slope", 0.2), call.real("offset", 0.5));
}

Value any_hard_swish(Call& call, Value x) {
  const double offset = call.real("offset", 3);
  const double threshold = call.real("threshold", 6);
  const double scale = call.real("scale", 6);
  return offset == 3 && threshold == 6 && scale == 6 ? hard_swish(x) : x * clamp(x + offset, 0, threshold) / scale;
}

Value above_threshold(Call& call) {
  const Value x = call.input(0);
  return where(less(scalar_like(x, call.real("threshold", 1)), x), x, scalar_like(x, call.real("value", 0)));
}

Value parametric_relu(Call& call) {
  const Value x = call.input(0);
  const std::string mode = call.text("mode", "all");
  call.ignore("data_format");
  if (mode == "all") return rectified(x, x * as_scalar(call.input(1)));
  expect_rank(x, 2);
  if (mode == "element") return rectified(x, x * reshape(call.input(1), {x.shape().begin() + 1, x.shape().end()}));
  if (mode != "channel") unsupported("mode = ", quote(mode), " is not supported");
  const Value image = channels_first(call);
  return in_data_format(call, rectified(image, image * per_channel(flattened(call.input(1)), image)));
}

Value softmax_along(Call& call) {
  call.ignore("data_format");
  return softmax(call.input(0), {call.integer("axis", -1)});
}

Value max_of_groups(Call& call) {
  const std::int64_t axis = normalize_axis(call.integer("axis", 1), call.input(0).rank());
  return reduce(Function::kMax, split_axis(call.input(0), axis, call.integer("groups")), {axis + 1});
}

Value gated_swish(Call& call) {
  const Value x = call.input(0);
  const Values halves = call.optional_input(1) ? call.inputs() : split_evenly(x, -1, 2);
  return halves[0] * sigmoid(halves[0]) * halves[1];
}

Value dropout(Call& call) {
  const Value x = call.input(0);
  call.ignore({"seed", "fix_seed"});
  call.ignore_input(1);
  const Value share = call.number(2, "p", compute_type(x.dtype()), 0.5);
  if (uniform_value(share) != 0) expect_inference(call);
  const bool scales = call.choice<bool>("mode", {{"downgrade_in_infer", true}, {"upscale_in_train", false}});
  return scales ? x * cast(1.0 - share, x.dtype()) : x;
}

Value randomized_relu(Call& call) {
  expect_inference(call);
  return leaky_relu(call.input(0), (call.real("lower") + call.real("upper")) / 2);
}

}  // namespace

Operators activation_operators() {
  return {
      {"celu", tuned<any_celu>},
      {"dropout", dropout},
      {"elu", tuned<any_elu>},
      {"gelu", tuned<any_gelu>},
      {"hardshrink", [](Call& call) { return hard_shrink(call.input(0), call.real("threshold")); }},
      {"hardsigmoid", tuned<any_hard_sigmoid>},
      {"hardswish", tuned<any_hard_swish>},
      {"hardtanh", [](Call& call) { return clamp(call.input(0), call.real("t_min"), call.real("t_max")); }},
      {"leaky_relu", [](Call& call) { return leaky_relu(call.input(0), call.real("negative_slope")); }},
      {"log_softmax", tuned<any_log_softmax>},
      {"logsigmoid", plain<log_sigmoid>},
      {"maxout", max_of_groups},
      {"mish", tuned<any_mish>},
      {"prelu", parametric_relu},
      {"relu", [](Call& call) { return relu(call.input(0)); }},
      {"relu6", [](Call& call) { return clamp(call.input(0), 0, call.real("threshold", 6)); }},
      {"rrelu", randomized_relu},
      {"selu", tuned<any_selu>},
      {"sigmoid", plain<sigmoid>},
      {"silu", tuned<any_swish>},
      {"softmax", softmax_along},
      {"softplus", tuned<any_softplus>},
      {"softshrink", [](Call& call) { return soft_shrink(call.input(0), call.real("threshold")); }},
      {"softsign", plain<softsign>},
      {"stanh", tuned<scaled_tanh>},
      {"swiglu", gated_swish},
      {"swish", tuned<any_swish>},
      {"tanh_shrink", plain<tanh_shrink>},
      {"thresholded_relu", above_threshold},
  };
}

}  // namespace kiln::paddle
