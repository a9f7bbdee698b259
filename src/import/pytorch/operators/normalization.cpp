// Operators that scale elements by statistics of their neighbours.
#include <cmath>
#include <limits>
#include "import/pytorch/operators/operators.h"
#include "ops/norms.h"
#include "ops/statistics.h"
#include "ops/training_mode.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

double epsilon_of(Call& call) { return call.real("eps", 1e-5); }

template <Value (*kFormula)(Value, const Ints&)>
Value along_dim(Call& call) {
  call.ignore("half_to_float");
  const Value x = call.operand();
  return reshape(kFormula(x.rank() == 0 ? flattened(x) : x, {call.integer("dim")}), x.shape());
}

/// A row that is all minus infinity gives zeros.
Value safe_softmax(Value x, const Ints& axes) {
  const Value is_hidden = reduce(Function::kAnd, equal(x, scalar_like(x, -INFINITY)), axes, kKeepDims);
  return where(is_hidden, scalar_like(x, 0), softmax(x, axes));
}

Value scaled_and_shifted(Call& call, Value y, Value (*spread)(Value, Value)) {
  if (call.has("weight")) y = y * spread(call.tensor_as("weight", y.dtype()), y);
  return call.has("bias") ? y + spread(call.tensor_as("bias", y.dtype()), y) : y;
}

Value per_element(Value parameter, Value) { return parameter; }

Ints normalized_axes(Call& call, Value x) {
  const std::int64_t count = std::ssize(call.sizes("normalized_shape"));
  expect_rank(x, count);
  return axes_between(x.rank() - count, x.rank());
}

Value inverse_deviation(Call& call, Value x, const Ints& axes) {
  return 1.0 / sqrt(variance(x, axes) + epsilon_of(call));
}

Values layer_norm(Call& call) {
  call.ignore("cudnn_enable");
  const Value x = call.operand();
  const Ints axes = normalized_axes(call, x);
  const Value y = scaled_and_shifted(call, standardize(x, axes, epsilon_of(call)), per_element);
  if (call.result_count() == 1) return {y};
  return {y, mean(x, axes, kKeepDims), inverse_deviation(call, x, axes)};
}

Value rms_norm(Call& call) {
  const Value x = call.operand();
  const double least =
      x.dtype() == DType::kFloat64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  return scaled_and_shifted(call, x * inverse_root_mean_square(x, normalized_axes(call, x), call.real("eps", least)),
                            per_element);
}

Values group_norm(Call& call) {
  call.ignore({"cudnn_enabled", "N", "C", "HxW"});
  const Value x = call.operand();
  const std::int64_t groups = call.integer(call.has("group") ? "group" : "num_groups");
  const Value grouped = standardize_groups(x, groups, epsilon_of(call));
  const Value y = scaled_and_shifted(call, reshape(grouped, x.shape()), per_channel);
  if (call.result_count() == 1) return {y};
  const Ints axes = axes_between(2, grouped.rank());
  const Value source = reshape(x, grouped.shape());
  return {y, mean(source, axes), squeeze(inverse_deviation(call, source, axes), axes)};
}

Value channels_or(Call& call, const char* name, Value x, double neutral) {
  return call.has(name) ? call.tensor(name) : full(call.graph(), {x.dtype(), {x.dim(1)}}, neutral);
}

Value with_statistics(Call& call, Value x, Value center, Value spread) {
  const Value scale = channels_or(call, "weight", x, 1);
  return batch_norm(x, scale, channels_or(call, "bias", x, 0), center, spread, epsilon_of(call));
}

Value with_batch_statistics(Call& call, Value x, const Ints& axes) {
  if (!call.has("running_mean")) return scaled_and_shifted(call, standardize(x, axes, epsilon_of(call)), per_channel);
  const Values operands{channels_or(call, "weight", x, 1), channels_or(call, "bias", x, 0), call.tensor("running_mean"),
                        call.tensor("running_var")};
  return training_batch_norm(x, operands[0], operands[1], operands[2], operands[3], epsilon_of(call),
                             call.real("momentum"));
}

/// The running mean and variance, moved towards those of `x` over `axes`. Each is averaged over what else is left.
Values next_statistics(Call& call, Value x, const Ints& axes) {
  const double momentum = call.real("momentum");
  if (!call.has("running_mean")) return {};
  const Value count = cast(dimension(call.graph(), product(permuted(x.shape(), axes))), x.dtype());
  const auto moved = [&](const char* name, Value present) {
    return call.tensor_as(name, x.dtype()) * (1 - momentum) + flattened(mean(present, {0})) * momentum;
  };
  return {moved("running_mean", mean(x, axes, kKeepDims)),
          moved("running_var", variance(x, axes) * count / (count - 1))};
}

void update_statistics(Call& call, const Values& moved) {
  if (moved.empty()) return;
  call.variable("running_mean").write(moved[0]);
  call.variable("running_var").write(moved[1]);
}

/// Gives the result, the batch's mean and inverse deviation, and the next running statistics.
Values batch_normalized(Call& call) {
  call.ignore({"cudnn_enabled", "momentum"});
  const Value x = call.operand();
  expect_rank(x, 2);
  if (!call.flag("training")) {
    const Value center = call.tensor("running_mean");
    const Value spread = call.tensor("running_var");
    const Value none = full(call.graph(), {x.dtype(), {0}}, 0);
    return {with_statistics(call, x, center, spread), none, none, center, spread};
  }
  Ints axes = axes_between(1, x.rank());
  axes[0] = 0;
  Values results{with_batch_statistics(call, x, axes), mean(x, axes), flattened(inverse_deviation(call, x, axes))};
  const Values moved = next_statistics(call, x, axes);
  if (!call.statement().family.ends_with("_functional")) update_statistics(call, moved);
  results.insert(results.end(), moved.begin(), moved.end());
  return results;
}

Value instance_norm(Call& call) {
  call.ignore({"cudnn_enabled", "momentum"});
  const Value x = call.operand();
  expect_rank(x, 3);
  if (!call.flag("use_input_stats"))
    return with_statistics(call, x, call.tensor("running_mean"), call.tensor("running_var"));
  const Ints axes = axes_between(2, x.rank());
  update_statistics(call, next_statistics(call, x, axes));
  return scaled_and_shifted(call, standardize(x, axes, epsilon_of(call)), per_channel);
}

Value weight_norm(Call& call) {
  const Value direction = call.operand("v");
  Ints axes = axes_between(0, direction.rank());
  // An axis of -1 stands for none.
  if (call.integer("dim", 0) != -1) std::erase(axes, normalize_axis(call.integer("dim", 0), direction.rank()));
  return direction * (call.operand("g") / vector_norm(direction, 2, axes, kKeepDims));
}

}  // namespace

Operators normalization_operators() {
  return {
      {"_log_softmax", along_dim<log_softmax>},
      {"_native_batch_norm_legit", batch_normalized},
      {"_native_batch_norm_legit_functional", batch_normalized},
      {"_native_batch_norm_legit_no_training", batch_normalized},
      {"_safe_softmax", along_dim<safe_softmax>},
      {"_softmax", along_dim<softmax>},
      {"_weight_norm", weight_norm},
      {"batch_norm", batch_normalized},
      {"group_norm", group_norm},
      {"instance_norm", instance_norm},
      {"layer_norm", layer_norm},
      {"log_softmax", along_dim<log_softmax>},
      {"native_batch_norm", batch_normalized},
      {"native_group_norm", group_norm},
      {"native_layer_norm", layer_norm},
      {"rms_norm", rms_norm},
      {"softmax", along_dim<softmax>},
  };
}

}  // namespace kiln::pytorch
