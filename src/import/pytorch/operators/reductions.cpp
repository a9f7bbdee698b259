// Reductions and running totals.
#include "import/pytorch/operators/operators.h"
#include "ops/gradients.h"
#include "ops/norms.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum Function;

Value reduced_by(Call& call, Function combiner, Value x) {
  return reduce(combiner, x, reduced_axes(call, x), keep_dims(call));
}

template <Function kCombiner>
Value reduction(Call& call) {
  return reduced_by(call, kCombiner, call.operand());
}

template <Function kCombiner>
Value logical_reduction(Call& call) {
  const Value x = call.tensor_as("self", DType::kBool);
  const bool names_no_axis = call.attribute("dim").is(Datum::Kind::kList) && call.integers("dim").empty();
  call.ignore("keepdim");
  return names_no_axis ? x : reduced_by(call, kCombiner, x);
}

Value average(Call& call) { return mean(call.operand(), reduced_axes(call, call.self()), keep_dims(call)); }

Value without_nans(Value x) { return where(is_nan(x), scalar_like(x, 0), x); }

Value average_of_numbers(Call& call) {
  const Value x = call.operand();
  return reduced_by(call, kAdd, without_nans(x)) / reduced_by(call, kAdd, cast(equal(x, x), x.dtype()));
}

Value nonzero_count(Call& call) {
  return reduced_by(call, kAdd, cast(call.tensor_as("self", DType::kBool), DType::kInt64));
}

Value ordered(Value x) { return x.dtype() == DType::kBool ? cast(x, DType::kUint8) : x; }

template <Function kExtreme>
Value extreme_position(Call& call) {
  const Value x = ordered(call.self());
  if (!call.has("dim") || x.rank() == 0) {
    call.ignore("dim");
    return reshape(arg_extremum(kExtreme, flattened(x), 0), Shape(keep_dims(call) ? x.rank() : 0, 1));
  }
  const Value positions = arg_extremum(kExtreme, x, call.integer("dim"));
  return keep_dims(call) ? positions : squeeze(positions, {call.integer("dim")});
}

template <Function kExtreme>
Values extreme(Call& call) {
  if (call.has("other")) return {map(kExtreme, {call.operand(), call.operand("other")})};
  if (!call.has("dim")) return {reduction<kExtreme>(call)};
  return {reduction<kExtreme>(call), extreme_position<kExtreme>(call)};
}

Value corrected_variance(Call& call) {
  const Value x = call.operand();
  const Ints axes = reduced_axes(call, x);
  const Value count =
      cast(dimension(call.graph(), product(permuted(x.shape(), normalize_axes(axes, x.rank())))), x.dtype());
  const Value freedom = maximum(count - call.operand("correction", call.flag("unbiased", true)), scalar_like(x, 0));
  const Value centered = x - mean(x, axes, kKeepDims);
  return sum(centered * centered, axes, keep_dims(call)) / freedom;
}

Value norm_of(Call& call) {
  const Value x = call.operand();
  const bool is_frobenius = call.attribute("ord").is(Datum::Kind::kText) && call.text("ord") == "fro";
  const double order = is_frobenius ? 2 : call.real(call.has("p") ? "p" : "ord", 2);
  return vector_norm(x, order, reduced_axes(call, x), keep_dims(call));
}

Value vector_or_matrix_norm(Call& call) {
  const Datum& order = call.attribute("ord");
  if (reduced_axes(call, call.self()).size() == 2 && !order.is_null() && to_string(order) != quote("fro")) {
    unsupported("of the norms of matrices, only Frobenius' is supported");
  }
  return norm_of(call);
}

template <Function kCombiner>
Value running(Call& call) {
  const Value x = call.operand();
  const std::int64_t axis = call.integer("dim");
  return x.rank() == 0 ? x : cumulative(kCombiner, x, axis);
}

/// Of equal elements, the position is that of the last.
template <Function kExtreme>
Values running_extreme(Call& call) {
  const Value x = call.operand();
  const Value best = running<kExtreme>(call);
  const Value place = coordinate(call.graph(), x.shape(), call.integer("dim"));
  const Value records = where(map(kOr, {equal(x, best), is_nan(x)}), place, scalar_like(place, 0));
  return {best, cumulative(kMax, records, call.integer("dim"))};
}

}  // namespace

Ints reduced_axes(Call& call, Value x) {
  const Ints axes = call.has("dim") ? to_ints(call.sizes("dim")) : Ints();
  return axes.empty() || x.rank() == 0 ? axes_between(0, x.rank()) : axes;
}

Operators reduction_operators() {
  return {
      {"all", logical_reduction<kAnd>},
      {"amax", reduction<kMax>},
      {"amin", reduction<kMin>},
      {"aminmax", [](Call& call) { return Values{reduction<kMin>(call), reduction<kMax>(call)}; }},
      {"any", logical_reduction<kOr>},
      {"argmax", extreme_position<kMax>},
      {"argmin", extreme_position<kMin>},
      {"count_nonzero", nonzero_count},
      {"cummax", running_extreme<kMax>},
      {"cummin", running_extreme<kMin>},
      {"cumprod", running<kMul>},
      {"cumsum", running<kAdd>},
      {"frobenius_norm", norm_of},
      {"linalg_norm", vector_or_matrix_norm},
      {"linalg_vector_norm", norm_of},
      {"logsumexp",
       [](Call& call) { return log_sum_exp(call.operand(), reduced_axes(call, call.self()), keep_dims(call)); }},
      {"max", extreme<kMax>},
      {"mean", average},
      {"min", extreme<kMin>},
      {"nanmean", average_of_numbers},
      {"nansum", [](Call& call) { return reduced_by(call, kAdd, without_nans(call.operand())); }},
      {"norm", norm_of},
      {"prod", reduction<kMul>},
      {"std", [](Call& call) { return sqrt(flat_at_zero(corrected_variance(call))); }},
      {"std_mean", [](Call& call) { return Values{sqrt(flat_at_zero(corrected_variance(call))), average(call)}; }},
      {"sum", reduction<kAdd>},
      {"trace", [](Call& call) { return sum(diagonal_of(call.operand(), 0, 0, 1), {-1}); }},
      {"var", corrected_variance},
      {"var_mean", [](Call& call) { return Values{corrected_variance(call), average(call)}; }},
  };
}

}  // namespace kiln::pytorch
