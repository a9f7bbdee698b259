// Reductions and running totals.
#include <cmath>

#include "import/tensorflow/operators/operators.h"
#include "ops/norms.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

Ints reduced_axes(Call& call) { return distinct_axes(call, call.input(1), call.input(0).rank()); }
KeepDims keeping(Call& call) { return call.flag("keep_dims") ? kKeepDims : kDropDims; }

template <Function kCombiner>
Value reduction(Call& call) {
  return reduce(kCombiner, call.input(0), reduced_axes(call), keeping(call));
}

Value average(Call& call) {
  const Value x = call.input(0);
  const Ints axes = reduced_axes(call);
  if (is_float(x.dtype())) return mean(x, axes, keeping(call));
  const Value total = sum(cast(x, DType::kInt64), axes, keeping(call));
  return cast(total / dimension(call.graph(), product(permuted(x.shape(), axes))), x.dtype());
}

Value euclidean_norm(Call& call) {
  const DType dtype = call.input(0).dtype();
  const Value x = cast(call.input(0), is_float(dtype) ? compute_type(dtype) : DType::kFloat64);
  return cast(sqrt(sum(x * x, reduced_axes(call), keeping(call))), dtype);
}

template <Function kExtreme>
Value place_of_extreme(Call& call) {
  const std::int64_t axis = call.static_integer(call.input(1), "axis");
  Value x = call.input(0);
  if (x.dtype() == DType::kBool) x = cast(x, DType::kUint8);
  return cast(squeeze(arg_extremum(kExtreme, x, axis), {axis}), call.dtype("output_type", DType::kInt64));
}

template <Function kCombiner>
Value running_total(Call& call) {
  const Scanning scanning{call.flag("exclusive"), call.flag("reverse")};
  return cumulative(kCombiner, call.input(0), call.static_integer(call.input(1), "axis"), scanning);
}

/// No one shift keeps every total in range, so each is a reduction of its own.
Value running_log_sum_exp(Call& call) {
  const std::int64_t axis = call.static_integer(call.input(1), "axis");
  const Value x = move_axis(widened(call.input(0)), axis, -1);
  const Value term = iota(call.graph(), x.dim(-1)) * (call.flag("reverse") ? -1 : 1);
  const Value counts = less_equal(term + call.flag("exclusive"), expand_dims(term, {1}));
  const Value totals = log_sum_exp(where(counts, expand_dims(x, {-2}), scalar_like(x, -INFINITY)), {-1});
  return cast(move_axis(totals, -1, axis), call.input(0).dtype());
}

}  // namespace

Operators reduction_operators() {
  return {
      {"All", reduction<kAnd>},
      {"Any", reduction<kOr>},
      {"ArgMax", place_of_extreme<kMax>},
      {"ArgMin", place_of_extreme<kMin>},
      {"Cumprod", running_total<kMul>},
      {"Cumsum", running_total<kAdd>},
      {"CumulativeLogsumexp", running_log_sum_exp},
      {"EuclideanNorm", euclidean_norm},
      {"Max", reduction<kMax>},
      {"Mean", average},
      {"Min", reduction<kMin>},
      {"Prod", reduction<kMul>},
      {"Sum", reduction<kAdd>},
  };
}

}  // namespace kiln::tensorflow
