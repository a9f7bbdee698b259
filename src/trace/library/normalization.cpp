#include <limits>

#include "ops/norms.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/statistics.h"
#include "ops/training_mode.h"
#include "trace/library.h"
#include "trace/library/layer_settings.h"

namespace kiln::trace {
namespace {

double checked_eps(double eps) {
  if (!(eps >= 0)) fail("eps must be at least 0");
  return eps;
}

/// A parameter with the extents that `x` has along the ascending `axes`, made to broadcast against it.
Value along_normalized_axes(const std::string& role, Value parameter, Value x, const Ints& axes) {
  const Shape extents = ops::permuted(x.shape(), axes);
  parameter = ops::require_shape(
      parameter, extents, {"the " + role + " for ", x.shape(), " must be ", extents, ", not ", parameter.shape()});
  Shape shape(axes.empty() ? 0 : x.rank() - axes[0], 1);
  for (const std::int64_t axis : axes) shape[axis - axes[0]] = x.dim(axis);
  return ops::reshape(parameter, shape);
}

Value layer_normalized(Real x, const OptionalReal& weight, const OptionalReal& bias, const Ints& axis, double eps) {
  const Ints axes = ops::normalize_axes(axis, x.rank());
  Value y = ops::standardize(x, axes, checked_eps(eps));
  if (weight) y = y * along_normalized_axes("weight", *weight, x, axes);
  return bias ? y + along_normalized_axes("bias", *bias, x, axes) : y;
}

Value rms_normalized(Real x, const OptionalReal& weight, const Ints& axis, std::optional<double> eps) {
  const Ints axes = ops::normalize_axes(axis, x.rank());
  const double least =
      x.dtype() == DType::kFloat64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  const Value y = x * ops::inverse_root_mean_square(x, axes, checked_eps(eps.value_or(least)));
  return weight ? y * along_normalized_axes("weight", *weight, x, axes) : y;
}

Value batch_normalized(Real x, Real mean, Real variance, const OptionalReal& weight, const OptionalReal& bias,
                       double eps, bool training, double momentum) {
  ops::expect_rank(x, 2);
  const auto or_all = [&](const OptionalReal& given, double neutral) {
    return given ? Value(*given) : ops::full(x.graph(), {x.dtype(), {x.dim(1)}}, neutral);
  };
  const Value scale = or_all(weight, 1);
  const Value shift = or_all(bias, 0);
  if (!(momentum >= 0 && momentum <= 1)) fail("momentum must be from 0 to 1");
  return training ? ops::training_batch_norm(x, scale, shift, mean, variance, checked_eps(eps), momentum)
                  : ops::batch_norm(x, scale, shift, mean, variance, checked_eps(eps));
}

Value response_normalized(Real x, std::int64_t size, double alpha, double beta, double k) {
  ops::expect_rank(x, 2);
  if (size < 1) fail("size must be at least 1, not ", size);
  const Value base = ops::sum_of_squares_near(x, 1, size / 2, (size - 1) / 2) * (alpha / double(size)) + k;
  return x * ops::exp(ops::log(base) * -beta);
}

}  // namespace

Section normalization_section() {
  return {
      "Normalisation",
      "The result has the shape of `x`. A variance is that of the population, and `axis` may be several.",
      {
          {"l2_normalize(x, axis=1, eps=1e-12)", "`x / maximum(norm, eps)`, with the Euclidean norm along `axis`.",
           [](Real x, const Ints& axes, double eps) {
             const Value norm = ops::vector_norm(x, 2, axes, ops::kKeepDims);
             return x / ops::maximum(norm, ops::scalar_like(x, checked_eps(eps)));
           }},
          {"layer_norm(x, weight=None, bias=None, axis=-1, eps=1e-5)",
           "`(x - mean) / sqrt(var + eps) * weight + bias`, with the statistics along `axis`. `weight` and `bias` have "
           "the extents of those axes.",
           layer_normalized},
          {"rms_norm(x, weight=None, axis=-1, eps=None)",
           "`x / sqrt(mean(x * x) + eps) * weight`, with the mean along `axis`. `weight` has the extents of those "
           "axes. `eps` defaults to the machine epsilon of float32, or for float64 to its own.",
           rms_normalized},
          {"batch_norm(x, mean, var, weight=None, bias=None, eps=1e-5, training=False, momentum=0.1)",
           "`(x - mean) / sqrt(var + eps) * weight + bias`, with stored statistics. `x` is `[N, C, ...]`, and the "
           "others are `[C]`. With `training` it takes the statistics of the batch, and a [Trainer](training.md) moves "
           "`mean` and `var` towards those by `momentum`.",
           batch_normalized},
          {"group_norm(x, groups, weight=None, bias=None, eps=1e-5)",
           "Standardises each of `groups` runs of channels in each sample. `x` is `[N, C, ...]`, and `weight` and "
           "`bias` are `[C]`.",
           [](Real x, std::int64_t groups, const OptionalReal& weight, const OptionalReal& bias, double eps) {
             ops::expect_rank(x, 2);
             const Value y = ops::standardize_groups(x, groups, checked_eps(eps));
             return channel_affine(ops::reshape(y, x.shape()), weight, bias);
           }},
          {"instance_norm(x, weight=None, bias=None, eps=1e-5)",
           "Standardises each channel of each sample. `x` is `[N, C, spatial...]`, and `weight` and `bias` are `[C]`.",
           [](Real x, const OptionalReal& weight, const OptionalReal& bias, double eps) {
             ops::expect_rank(x, 3);
             return channel_affine(ops::standardize(x, ops::axes_between(2, x.rank()), checked_eps(eps)), weight, bias);
           }},
          {"local_response_norm(x, size, alpha=1e-4, beta=0.75, k=1.0)",
           "`x / (k + alpha / size * s) ** beta`, where `s` sums the squares of `size` neighbouring channels. They "
           "start `size // 2` before the channel itself. `x` is `[N, C, ...]`.",
           response_normalized},
      }};
}

}  // namespace kiln::trace
