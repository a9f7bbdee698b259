// Reductions, norms and running totals.

#include "import/paddle/operators/operators.h"
#include "ops/norms.h"

namespace kiln::paddle {
namespace {

using namespace ops;

using enum Function;

/// No axes stand for all.
Ints reduced_axes(Call& call) {
  const Ints given = call.known_list(1, "axis");
  const std::int64_t rank = call.input(0).rank();
  return call.flag("reduce_all") || given.empty() || rank == 0 ? axes_between(0, rank) : normalize_axes(given, rank);
}

KeepDims keeping(Call& call) { return KeepDims(call.flag("keepdim")); }

Value reduced_operand(Call& call) { return cast(call.input(0), call.dtype("dtype", call.input(0).dtype())); }

template <Function kCombiner>
Value reduction(Call& call) {
  return reduce(kCombiner, reduced_operand(call), reduced_axes(call), keeping(call));
}

template <Function kCombiner>
Value logical_reduction(Call& call) {
  return reduce(kCombiner, cast(reduced_operand(call), DType::kBool), reduced_axes(call), keeping(call));
}

/// Later versions sum bools and narrow integers in int64, which the declared type tells.
Value summed_operand(Call& call) {
  const Value x = reduced_operand(call);
  return is_float(x.dtype()) ? x : cast(x, call.declared_type().value_or(DType::kInt64));
}

Value total_of(Call& call) { return sum(summed_operand(call), reduced_axes(call), keeping(call)); }
Value mean_of(Call& call) { return mean(reduced_operand(call), reduced_axes(call), keeping(call)); }

Value log_total_of(Call& call) {
  return cast(log_sum_exp(widened(call.input(0)), reduced_axes(call), keeping(call)), call.input(0).dtype());
}

Value widened_norm(Value x, double order, const Ints& axes, KeepDims keep) {
  return cast(vector_norm(widened(x), order, axes, keep), x.dtype());
}

Value p_norm(Call& call) {
  const Value x = call.input(0);
  call.ignore("epsilon");  // only the gradient has it
  const Ints axis{call.integer("axis", -1)};
  return widened_norm(x, call.real("porder", 2), call.flag("asvector") ? axes_between(0, x.rank()) : axis,
                      keeping(call));
}

Value distance_between(Call& call) {
  const Value difference = call.input(0) - call.input(1);
  return widened_norm(difference, call.real("p", 2), axes_between(0, difference.rank()), kDropDims);
}

Values to_unit_length(Call& call) {
  const Value x = call.input(0);
  const Value length = sqrt(sum(x * x, {call.integer("axis")}, kKeepDims) + call.real("epsilon", 1e-10));
  return {x / length, length};
}

template <Function kCombiner>
Value running(Call& call, Value x, std::int64_t axis) {
  const Scanning scanning{call.flag("exclusive"), call.flag("reverse")};
  if (call.flag("flatten")) return cumulative(kCombiner, flattened(x), 0, scanning);
  return cumulative(kCombiner, x, axis, scanning);
}

}  // namespace

Operators reduction_operators() {
  return {
      {"all", logical_reduction<kAnd>},
      {"amax", reduction<kMax>},
      {"amin", reduction<kMin>},
      {"any", logical_reduction<kOr>},
      {"cumprod", [](Call& call) { return running<kMul>(call, call.input(0), call.integer("dim")); }},
      {"cumsum",
       [](Call& call) { return running<kAdd>(call, summed_operand(call), call.known_number(1, "axis", -1)); }},
      {"dist", distance_between},
      {"frobenius_norm",
       [](Call& call) { return widened_norm(reduced_operand(call), 2, reduced_axes(call), keeping(call)); }},
      {"logsumexp", log_total_of},
      {"max", reduction<kMax>},
      {"mean", mean_of},
      {"mean_all", mean_of},
      {"min", reduction<kMin>},
      {"norm", to_unit_length},
      {"p_norm", p_norm},
      {"prod", reduction<kMul>},
      {"sum", total_of},
  };
}

}  // namespace kiln::paddle
