// Normalisation. Whatever their policy, these layers compute in float32 or wider.
#include "import/keras/layers/normalization.h"

#include "import/keras/layers/layers.h"
#include "ops/norms.h"
#include "ops/statistics.h"

namespace kiln::keras {

using namespace ops;

Value variable_along(const Call& call, const std::string& name, Value x, const Ints& axes) {
  const Value stored = call.variable(name);
  if (!stored) return {};
  Shape shape(x.rank(), 1);
  for (const std::int64_t axis : axes) shape[axis] = x.dim(axis);
  require(x.graph(), product(shape) - product(stored.shape()),
          {cat("its ", name, " has the shape "), stored.shape(), ", but needs ", shape});
  if (axes.size() == 1) shape[axes[0]] = product(stored.shape());
  return reshape(cast(stored, x.dtype()), shape);
}

Value unit_length(Value x, const Ints& axes, double least_square) {
  const Value wide = widened(x);
  const Value square = sum(wide * wide, axes, kKeepDims);
  return cast(wide / sqrt(maximum(square, scalar_like(wide, least_square))), x.dtype());
}

namespace {

constexpr double kDefaultEpsilon = 1e-3;

Variables scale_and_center(const Datum& config) {
  const bool only_scales = is_set(config, "rms_scaling");
  return {{"gamma", only_scales || is_set(config, "scale", true)},
          {"beta", !only_scales && is_set(config, "center", true)}};
}

Value scaled_and_centered(Call& call, Value y, const Ints& axes) {
  call.ignore({"scale", "center"});
  if (const Value gamma = variable_along(call, "gamma", y, axes)) y = y * gamma;
  return cast(plus_bias(y, variable_along(call, "beta", y, axes)), call.float_type());
}

Variables batch_variables(const Datum& config) {
  Variables variables = scale_and_center(config);
  for (const char* name : {"moving_mean", "moving_variance"}) variables.push_back({name, true, Role::kFixed});
  for (const char* name : {"moving_stddev", "renorm_mean", "renorm_stddev"}) {
    variables.push_back({name, is_set(config, "renorm"), Role::kFixed});
  }
  return variables;
}

Value batch_normalization(Call& call) {
  call.ignore(
      {"momentum", "renorm", "renorm_clipping", "renorm_momentum", "synchronized", "virtual_batch_size", "fused"});
  if (is_set(call.layer().config, "trainable", true)) expect_inference(call, "uses the statistics of each batch");
  const Value x = widened(call.input());
  const Ints axes = call.axes("axis", x.rank(), Ints{-1});
  const double epsilon = call.real("epsilon", kDefaultEpsilon);
  if (axes.size() != 1 || axes[0] == 0) {
    const Value centered = x - variable_along(call, "moving_mean", x, axes);
    return scaled_and_centered(call, centered / sqrt(variable_along(call, "moving_variance", x, axes) + epsilon), axes);
  }
  call.ignore({"scale", "center"});
  const auto vector = [&](const char* name, double fallback) {
    const Value stored = variable_along(call, name, x, axes);
    return stored ? flattened(stored) : full(call.graph(), {x.dtype(), {x.dim(axes[0])}}, fallback);
  };
  const Values vectors{vector("gamma", 1), vector("beta", 0), vector("moving_mean", 0), vector("moving_variance", 1)};
  const Value y = batch_norm(move_axis(x, axes[0], 1), vectors[0], vectors[1], vectors[2], vectors[3], epsilon);
  return cast(move_axis(y, 1, axes[0]), call.float_type());
}

Value layer_normalization(Call& call) {
  const Value x = widened(call.input());
  const Ints axes = call.axes("axis", x.rank(), Ints{-1});
  const double epsilon = call.real("epsilon", kDefaultEpsilon);
  // In spite of its name, that divides by the deviation from the mean.
  const Value y = call.flag("rms_scaling") ? x / sqrt(variance(x, axes) + epsilon) : standardize(x, axes, epsilon);
  return scaled_and_centered(call, y, axes);
}

Value group_normalization(Call& call) {
  if (call.is_keras2() && call.operand().mask()) unsupported("a mask is not supported");
  const Value x = widened(call.input());
  const std::int64_t axis = normalize_axis(call.integer("axis", -1), x.rank());
  const Value first = move_axis(x, axis, 1);
  const std::int64_t groups = call.integer("groups", 32);
  const Value y =
      standardize_groups(first, groups == -1 ? x.dim(axis).value() : groups, call.real("epsilon", kDefaultEpsilon));
  return scaled_and_centered(call, move_axis(reshape(y, first.shape()), 1, axis), {axis});
}

Variables rms_variables(const Datum&) { return {{"gamma"}}; }

Value rms_normalization(Call& call) {
  const Value x = widened(call.input());
  const Ints axes = call.axes("axis", x.rank(), Ints{-1});
  const Value y = x * inverse_root_mean_square(x, axes, call.real("epsilon", 1e-6));
  return cast(y * cast(call.variable("gamma"), y.dtype()), call.float_type());
}

Value unit_normalization(Call& call) {
  const Value x = call.input();
  return unit_length(x, call.axes("axis", x.rank(), Ints{-1}), call.is_keras2() ? 1e-12 : 1e-24);
}

}  // namespace

LayerClasses normalization_layers() {
  return {
      {"BatchNormalization", keeping_mask<batch_normalization>, batch_variables},
      // What TensorFlow 1.13 called it.
      {"BatchNormalizationV1", keeping_mask<batch_normalization>, batch_variables},
      {"GroupNormalization", keeping_mask<group_normalization>, scale_and_center},
      {"LayerNormalization", keeping_mask<layer_normalization>, scale_and_center},
      {"RMSNormalization", rms_normalization, rms_variables},
      {"SyncBatchNormalization", keeping_mask<batch_normalization>, batch_variables},
      {"UnitNormalization", keeping_mask<unit_normalization>},
  };
}

}  // namespace kiln::keras
