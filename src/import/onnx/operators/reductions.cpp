// Operators that combine the elements along some axes.
#include <cmath>

#include "import/onnx/operators/operators.h"
#include "ops/norms.h"

namespace kiln::onnx {
namespace {

using namespace ops;
using enum Function;

/// The axes became an input in the opset `Since`.
template <Value (*Formula)(Value, const Ints&, KeepDims), int Since = 18>
Value reduction(Call& call) {
  const Value x = call.input(0);
  const Value given = call.optional_argument("axes", 1, Since);
  Ints axes = given ? call.static_integers(given, "axes") : Ints();
  if (!call.flag("noop_with_empty_axes") && axes.empty()) axes = axes_between(0, x.rank());
  const KeepDims keep = call.flag("keepdims", true) ? kKeepDims : kDropDims;
  return cast(Formula(cast(x, compute_type(x.dtype())), axes, keep), x.dtype());
}

Value as_float(Value x) { return is_float(x.dtype()) ? x : cast(x, DType::kFloat64); }

template <Function OnNumbers, Function OnBools>
Value combined(Value x, const Ints& axes, KeepDims keep) {
  return reduce(x.dtype() == DType::kBool ? OnBools : OnNumbers, x, axes, keep);
}

Value l1_norm(Value x, const Ints& axes, KeepDims keep) { return sum(abs(x), axes, keep); }
Value sum_square(Value x, const Ints& axes, KeepDims keep) { return sum(x * x, axes, keep); }
Value l2_norm(Value x, const Ints& axes, KeepDims keep) { return sqrt(sum_square(as_float(x), axes, keep)); }
Value log_sum(Value x, const Ints& axes, KeepDims keep) { return log(sum(as_float(x), axes, keep)); }

Value any_log_sum_exp(Value x, const Ints& axes, KeepDims keep) { return log_sum_exp(as_float(x), axes, keep); }

template <Function Extremum>
Value position_of(Call& call) {
  const std::int64_t axis = call.integer("axis", 0);
  const Value positions = arg_extremum(Extremum, call.input(0), axis, call.flag("select_last_index"));
  return call.flag("keepdims", true) ? positions : squeeze(positions, {axis});
}

template <Function Combiner>
Value running(Call& call) {
  const std::int64_t axis = call.static_integer(call.input(1), "axis");
  return cumulative(Combiner, call.input(0), axis,
                    {.exclusive = call.flag("exclusive"), .reverse = call.flag("reverse")});
}

}  // namespace

Operators reduction_operators() {
  return {
      {"ArgMax", position_of<kMax>},
      {"ArgMin", position_of<kMin>},
      {"CumProd", running<kMul>},
      {"CumSum", running<kAdd>},
      {"ReduceL1", reduction<l1_norm>},
      {"ReduceL2", reduction<l2_norm>},
      {"ReduceLogSum", reduction<log_sum>},
      {"ReduceLogSumExp", reduction<any_log_sum_exp>},
      {"ReduceMax", reduction<combined<kMax, kOr>>},
      {"ReduceMean", reduction<mean>},
      {"ReduceMin", reduction<combined<kMin, kAnd>>},
      {"ReduceProd", reduction<combined<kMul, kAnd>>},
      {"ReduceSum", reduction<sum, 13>},
      {"ReduceSumSquare", reduction<sum_square>},
  };
}

}  // namespace kiln::onnx
