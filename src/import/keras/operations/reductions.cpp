// Reductions, running totals and products of matrices.
#include "import/keras/operations/arguments.h"
#include "ops/norms.h"
#include "ops/statistics.h"

namespace kiln::keras {
namespace {

using namespace ops;
using enum Function;

using Reducer = Value (*)(Value, const Ints&);

/// `Reduce` may keep the axes or drop them.
template <Reducer Reduce>
Value reduced(Call& call, Value x) {
  const Ints axes = call.axes("axis", x.rank(), axes_between(0, x.rank()));
  Shape kept = x.shape();
  for (const std::int64_t axis : axes) kept[axis] = 1;
  const Value y = reshape(Reduce(x, axes), kept);
  return call.flag("keepdims") ? y : squeeze(y, axes);
}

template <Function Combiner>
Value combined(Value x, const Ints& axes) {
  return reduce(Combiner, x, axes, kKeepDims);
}

Value mean_over(Value x, const Ints& axes) { return mean(x, axes, kKeepDims); }
Value deviation_over(Value x, const Ints& axes) { return sqrt(variance(x, axes)); }
Value log_sum_exp_over(Value x, const Ints& axes) { return log_sum_exp(x, axes, kKeepDims); }

template <Function Combiner>
Value extreme(Call& call) {
  return reduced<combined<Combiner>>(call, subject(call));
}

template <Function Combiner>
Value truth(Call& call) {
  return reduced<combined<Combiner>>(call, cast(subject(call), DType::kBool));
}

/// Keras counts bools and narrow integers in 32 bits.
Value summand(Call& call) {
  const Value x = subject(call);
  DType dtype = x.dtype();
  if (!call.is_keras2() && !is_float(dtype) && size_of(dtype) < 4) {
    dtype = is_unsigned_integer(dtype) ? DType::kUint32 : DType::kInt32;
  }
  return cast(x, dtype_argument(call, "dtype", dtype));
}

template <Function Combiner>
Value total(Call& call) {
  return reduced<combined<Combiner>>(call, summand(call));
}

/// TensorFlow gives the mean of integers as one.
template <Reducer Reduce>
Value statistic(Call& call) {
  return reduced<Reduce>(call, call.is_keras2() ? subject(call) : float_subject(call));
}

Value euclidean_norm(Call& call) {
  const Datum& order = call.attribute("ord");
  const Value x = float_subject(call);
  const bool is_of_vectors = call.axes("axis", x.rank(), Ints()).size() == 1;
  if (!order.is_null() &&
      (order.is(Datum::Kind::kText) ? order.text() != "euclidean" : order.real() != 2 || !is_of_vectors)) {
    unsupported("ord = ", order, " is not supported");
  }
  return sqrt(reduced<combined<kAdd>>(call, x * x));
}

/// Without an axis Keras takes all the elements, and TensorFlow the first axis.
std::pair<Value, std::int64_t> along_one_axis(Call& call, Value x) {
  return {call.has("axis") || call.is_keras2() ? x : flattened(x), call.integer("axis", 0)};
}

template <Function Which>
Value position_of(Call& call) {
  const Value whole = subject(call);
  const auto [x, axis] = along_one_axis(call, whole);
  const DType dtype = dtype_argument(call, "output_type", call.is_keras2() ? DType::kInt64 : DType::kInt32);
  const Value y = cast(arg_extremum(Which, x, axis), dtype);
  if (!call.flag("keepdims")) return squeeze(y, {axis});
  return call.has("axis") ? y : reshape(y, Shape(whole.rank(), 1));
}

Value running_sum(Call& call) {
  const Value given = subject(call);
  const DType dtype = dtype_argument(call, "dtype", given.dtype() == DType::kBool ? DType::kInt32 : given.dtype());
  const auto [x, axis] = along_one_axis(call, cast(given, dtype));
  return cumulative(kAdd, x, axis, {call.flag("exclusive"), call.flag("reverse")});
}

Value matrix_product(Call& call) {
  call.ignore({"a_is_sparse", "b_is_sparse", "grad_a", "grad_b"});
  const Values pair = operand_pair(call);
  const auto side = [&](Value x, const std::string& name) {
    const bool adjoint = call.flag("adjoint_" + name);
    return call.flag("transpose_" + name) || adjoint ? move_axis(x, -1, -2) : x;
  };
  const Value left = side(pair[0], "a");
  return matmul(left, side(pair[1], "b"));
}

Value einsum_operation(Call& call) {
  Datum::List operands;
  while (!call.argument(operands.size(), {}).is_null()) operands.push_back(call.argument(operands.size(), {}));
  return einsum(call.text("subscripts"), promoted(call, operands));
}

}  // namespace

LayerClasses reduction_operations() {
  return {
      {"all", truth<kAnd>},
      {"amax", extreme<kMax>},
      {"amin", extreme<kMin>},
      {"any", truth<kOr>},
      {"argmax", position_of<kMax>},
      {"argmin", position_of<kMin>},
      {"cumsum", running_sum},
      {"einsum", einsum_operation},
      {"logsumexp", statistic<log_sum_exp_over>},
      {"matmul", matrix_product},
      {"max", extreme<kMax>},
      {"mean", statistic<mean_over>},
      {"min", extreme<kMin>},
      {"norm", euclidean_norm},
      {"prod", total<kMul>},
      {"reduce_all", truth<kAnd>},
      {"reduce_any", truth<kOr>},
      {"reduce_logsumexp", statistic<log_sum_exp_over>},
      {"reduce_max", extreme<kMax>},
      {"reduce_mean", statistic<mean_over>},
      {"reduce_min", extreme<kMin>},
      {"reduce_prod", total<kMul>},
      {"reduce_std", statistic<deviation_over>},
      {"reduce_sum", total<kAdd>},
      {"reduce_variance", statistic<variance>},
      {"std", statistic<deviation_over>},
      {"sum", total<kAdd>},
      {"var", statistic<variance>},
  };
}

}  // namespace kiln::keras
