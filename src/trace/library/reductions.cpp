// Combining the elements along axes.
#include "ops/gradients.h"
#include "ops/norms.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/ordering.h"
#include "ops/scans.h"
#include "ops/sorting.h"
#include "trace/library.h"

namespace kiln::trace {
namespace {

using namespace ops;
using enum Function;
using Axes = std::optional<Ints>;
using Axis = std::optional<std::int64_t>;

Ints axes_or_all(Value x, const Axes& axes) { return axes.value_or(axes_between(0, x.rank())); }

/// Integers are summed and multiplied in 64 bits.
Value roomy(Value x) {
  return is_float(x.dtype()) ? x : cast(x, is_unsigned_integer(x.dtype()) ? DType::kUint64 : DType::kInt64);
}

template <Function kCombiner>
Value total(Value x, const Axes& axes, std::optional<DType> dtype, bool keep) {
  return reduce(kCombiner, dtype ? cast(x, *dtype) : roomy(x), axes_or_all(x, axes), KeepDims(keep));
}

template <Function kCombiner>
Value total_truth(Value x, const Axes& axes, bool keep) {
  return reduce(kCombiner, cast(x, DType::kBool), axes_or_all(x, axes), KeepDims(keep));
}

template <Function kCombiner>
Value extreme(Value x, const Axes& axes, bool keep) {
  for (const std::int64_t axis : axes_or_all(x, axes)) {
    require(x.graph(), min(x.dim(axis) - 1, 0), {cat("there is no element along axis ", axis, " of "), x.shape()});
  }
  if (x.dtype() == DType::kBool) return total_truth < kCombiner == kMax ? kOr : kAnd > (x, axes, keep);
  return reduce(kCombiner, x, axes_or_all(x, axes), KeepDims(keep));
}

template <Function kCombiner>
Value place_of_extreme(Value x, Axis axis, bool keep) {
  if (x.dtype() == DType::kBool) x = cast(x, DType::kUint8);
  if (!axis) return reshape(arg_extremum(kCombiner, flattened(x), 0), Shape(keep ? x.rank() : 0, 1));
  const Value places = arg_extremum(kCombiner, x, *axis);
  return keep ? places : squeeze(places, {*axis});
}

Value spread_of(Real x, const Axes& given, std::int64_t lost, bool keep) {
  const Ints axes = axes_or_all(x, given);
  Dim count = 1;
  for (const std::int64_t axis : axes) count = count * x.dim(axis);
  const Value centered = x - mean(x, axes, kKeepDims);
  const Value squares = sum(centered * centered, axes, KeepDims(keep));
  return squares / cast(dimension(x.graph(), max(count - lost, 0)), x.dtype());
}

Value median_of(Real x, Axis given, bool keep) {
  const Value all = given ? Value(x) : flattened(x);
  const std::int64_t axis = normalize_axis(given.value_or(0), all.rank());
  const Value last = extreme<kMax>(all, Ints{axis}, true);
  const Value sorted = take_along(all, sort_positions(all, axis, false), axis);
  const auto middle = [&](int less) { return slice_axis(sorted, axis, floor_div(max(all.dim(axis) - less, 0), 2), 1); };
  const Value low = middle(1);
  const Value result = where(is_nan(last), last, (low + middle(0)) / 2);
  return given ? (keep ? result : squeeze(result, {axis})) : reshape(result, Shape(keep ? x.rank() : 0, 1));
}

Value norm_of(Real x, std::optional<double> order, const Axes& given, bool keep) {
  const Ints axes = axes_or_all(x, given);
  if (order && axes.size() != 1) fail("ord is for vectors, so it needs one axis");
  return vector_norm(x, order.value_or(2), axes, KeepDims(keep));
}

template <Function kCombiner>
Value running(Value x, Axis axis, bool exclusive, bool reverse) {
  return cumulative(kCombiner, roomy(axis ? x : flattened(x)), axis.value_or(0), {exclusive, reverse});
}

}  // namespace

Section reduction_section() {
  return {
      "Reductions",
      "`axis` is one axis, several, or None for all. With `keepdims` they stay, with a size of one. Integers are "
      "summed "
      "and multiplied in 64 bits, and 16-bit floats in 32.",
      {
          {"sum(x, axis=None, dtype=None, *, keepdims=False)", "The sum.", total<kAdd>},
          {"prod(x, axis=None, dtype=None, *, keepdims=False)", "The product.", total<kMul>},
          {"mean(x, axis=None, *, keepdims=False)", "The mean.",
           [](Real x, const Axes& axes, bool keep) { return mean(x, axes_or_all(x, axes), KeepDims(keep)); }},
          {"var(x, axis=None, *, ddof=0, keepdims=False)", "The variance. It divides by the count less `ddof`.",
           spread_of},
          {"std(x, axis=None, *, ddof=0, keepdims=False)", "The square root of `var`.",
           [](Real x, const Axes& axes, std::int64_t lost, bool keep) {
             return sqrt(flat_at_zero(spread_of(x, axes, lost, keep)));
           }},
          {"median(x, axis=None, *, keepdims=False)",
           "The middle element along one axis, or the mean of the two. NaN if there is one.", median_of},
          {"max(x, axis=None, *, keepdims=False)", "The greatest element, or NaN if there is one.", extreme<kMax>},
          {"min(x, axis=None, *, keepdims=False)", "The least element, or NaN if there is one.", extreme<kMin>},
          {"argmax(x, axis=None, *, keepdims=False)",
           "The int64 position of the first greatest element along one axis.", place_of_extreme<kMax>},
          {"argmin(x, axis=None, *, keepdims=False)", "The int64 position of the first least element along one axis.",
           place_of_extreme<kMin>},
          {"all(x, axis=None, *, keepdims=False)", "Whether no element is zero.", total_truth<kAnd>},
          {"any(x, axis=None, *, keepdims=False)", "Whether some element is not zero.", total_truth<kOr>},
          {"count_nonzero(x, axis=None, *, keepdims=False)", "How many elements are not zero.",
           [](Value x, const Axes& axes, bool keep) { return total<kAdd>(cast(x, DType::kBool), axes, {}, keep); }},
          {"logsumexp(x, axis=None, *, keepdims=False)", "`log(sum(exp(x)))`, without overflow.",
           [](Real x, const Axes& axes, bool keep) { return log_sum_exp(x, axes_or_all(x, axes), KeepDims(keep)); }},
          {"norm(x, ord=None, axis=None, keepdims=False)",
           "The root of the sum of the squares, or along one axis the norm of order `ord`, which may be 0 or infinite.",
           norm_of},
          {"cumsum(x, axis=None, *, exclusive=False, reverse=False)",
           "Running sums along one axis. `exclusive` leaves each element out of its own.", running<kAdd>},
          {"cumprod(x, axis=None, *, exclusive=False, reverse=False)", "Running products, as for `cumsum`.",
           running<kMul>},
      }};
}

}  // namespace kiln::trace
