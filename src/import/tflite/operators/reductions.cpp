// Reductions, running totals and orderings.
#include <set>

#include "import/tflite/operators/operators.h"
#include "ops/ordering.h"
#include "ops/segments.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum Function;

/// An axis may be named twice.
Ints reduced_axes(Call& call) {
  std::set<std::int64_t> axes;
  const std::int64_t rank = call.input(0).rank();
  for (const std::int64_t axis : call.static_integers(call.input(1), "axes")) {
    if (rank > 0) axes.insert(normalize_axis(axis, rank));
  }
  return {axes.begin(), axes.end()};
}

Value reduced(Call& call, Function combiner, Value x) {
  return reduce(combiner, x, reduced_axes(call), KeepDims(call.flag("keep_dims")));
}

template <Function combiner>
Value reduce_codes(Call& call) {
  return reduced(call, combiner, call.input(0));
}

Value total(Call& call) {
  if (!call.is_quantized()) return reduced(call, kAdd, call.number(0));
  const Value sums = reduced(call, kAdd, centered(call, 0, DType::kInt32));
  return as_codes(rescale(sums, call.operand(0).scale() / call.result().scale()), call.result());
}

Value average(Call& call) {
  const Ints axes = reduced_axes(call);
  if (is_float(call.result().dtype)) return mean(call.number(0), axes, KeepDims(call.flag("keep_dims")));
  const Value count = dimension(call.graph(), product(permuted(call.input(0).shape(), axes)));
  if (!call.is_quantized()) return reduced(call, kAdd, cast(call.number(0), DType::kInt64)) / count;

  // The count divides the multiplier's mantissa, which is first raised so as to keep its precision.
  const Multiplier ratio = Multiplier::of(call.operand(0).scale() / call.result().scale());
  const Value raise = clamp(bit_length(count) - 1, 0, std::min(32, 31 + ratio.exponent));
  const Value mantissa = shift_left(scalar_like(count, ratio.mantissa), raise) / count;
  const Value sums = reduced(call, kAdd, centered(call, 0, DType::kInt32));
  return as_codes(rescale(sums, mantissa, ratio.exponent - raise), call.result());
}

template <Function min_or_max>
Value best_position(Call& call) {
  call.ignore("type");
  const std::int64_t axis = call.static_integer(call.input(1), "axis");
  return squeeze(arg_extremum(min_or_max, call.input(0), axis), {axis});
}

Value running_total(Call& call) {
  const std::int64_t axis = call.static_integer(call.input(1), "axis");
  return cumulative(kAdd, call.number(0), axis, {call.flag("exclusive"), call.flag("reverse")});
}

Values top_k(Call& call) {
  const Value x = call.input(0);
  const Value positions = top_positions(x, -1, call.evaluator().extents(as_scalar(call.input(1)))[0], true);
  return {take_along(x, positions, -1), positions};
}

Values distinct(Call& call) {
  call.ignore("type");
  const Values found = unique_in_order(call.input(0));
  return {found[0], found[2]};
}

Value sorted_segment_sum(Call& call) {
  const Value numbers = call.input(1);
  return reduce_segments(kAdd, call.number(0), numbers, call.evaluator().extents(segment_count(numbers))[0]);
}

template <Function combiner>
Value unsorted_segments(Call& call) {
  const Dim count = call.evaluator().extents(as_scalar(call.input(2)))[0];
  const Value x = call.number(0);
  return reduce_segments(combiner, x, call.input(1), count);
}

}  // namespace

Operators reduction_operators() {
  return {
      {"ARG_MAX", best_position<kMax>},
      {"ARG_MIN", best_position<kMin>},
      {"CUMSUM", running_total},
      {"MEAN", average},
      {"REDUCE_ALL", reduce_codes<kAnd>},
      {"REDUCE_ANY", reduce_codes<kOr>},
      {"REDUCE_MAX", reduce_codes<kMax>},
      {"REDUCE_MIN", reduce_codes<kMin>},
      {"REDUCE_PROD", +[](Call& call) { return reduced(call, kMul, call.number(0)); }},
      {"SEGMENT_SUM", sorted_segment_sum},
      {"SUM", total},
      {"TOPK_V2", top_k},
      {"UNIQUE", distinct},
      {"UNSORTED_SEGMENT_MAX", unsorted_segments<kMax>},
      {"UNSORTED_SEGMENT_MIN", unsorted_segments<kMin>},
      {"UNSORTED_SEGMENT_PROD", unsorted_segments<kMul>},
      {"UNSORTED_SEGMENT_SUM", unsorted_segments<kAdd>},
  };
}

}  // namespace kiln::tflite
