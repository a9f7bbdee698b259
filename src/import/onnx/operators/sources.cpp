// Operators that make a tensor from attributes and sizes.
#include <algorithm>

#include "import/onnx/operators/operators.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Value constant_value(Call& call) {
  for (const char* name : {"value", "value_float", "value_floats", "value_int", "value_ints"}) {
    if (call.has(name)) return call.constant(name);
  }
  unsupported("only dense constants of numbers are supported");
}

Value constant_of_shape(Call& call) {
  const Value fill = call.has("value") ? as_scalar(call.constant("value")) : scalar(call.graph(), DType::kFloat32, 0);
  return broadcast_to(fill, call.evaluator().extents(call.input(0)));
}

Value shape(Call& call) {
  const Value x = call.input(0);
  const auto axis = [&](std::int64_t given) { return std::clamp(given < 0 ? given + x.rank() : given, {}, x.rank()); };
  const std::int64_t start = axis(call.integer("start", 0));
  const std::int64_t end = std::max(axis(call.integer("end", x.rank())), start);
  return dimensions(call.graph(), Shape(x.shape().begin() + start, x.shape().begin() + end));
}

Value range(Call& call) {
  call.ignore("stash_type");
  const DType dtype = call.input(0).dtype();
  const DType wide = is_float(dtype) ? compute_type(dtype) : DType::kInt64;
  const Value start = cast(as_scalar(call.input(0)), wide);
  const Value distance = cast(as_scalar(call.input(1)), wide) - start;
  const Value delta = cast(as_scalar(call.input(2)), wide);
  // Integer division truncates, so a step less one is added to round it up.
  const Value steps = is_float(dtype) ? cast(map(Function::kCeil, {distance / delta}), DType::kInt64)
                                      : (distance + delta - clamp(delta, -1, 1)) / delta;
  const Dim count = call.evaluator().extents(maximum(steps, scalar_like(steps, 0)))[0];
  return cast(cast(iota(call.graph(), count), wide) * delta + start, dtype);
}

Value eye_like(Call& call) {
  const Value x = call.input(0);
  if (x.rank() != 2) fail("expected a matrix, not ", x.shape());
  const Value diagonal = coordinate(call.graph(), x.shape(), 0) + call.integer("k", 0);
  return cast(equal(diagonal, coordinate(call.graph(), x.shape(), 1)), call.dtype("dtype", x.dtype()));
}

Value one_hot(Call& call) {
  const Value indices = cast(call.input(0), DType::kInt64);
  const Dim depth = call.evaluator().extents(cast(as_scalar(call.input(1)), DType::kInt64))[0];
  const Value values = require_shape(call.input(2), {2}, {"expected two values, not ", call.input(2).shape()});
  const std::int64_t axis = normalize_axis(call.integer("axis", -1), indices.rank() + 1);
  const Value wrapped =
      where(less(indices, scalar_like(indices, 0)), indices + dimension(call.graph(), depth), indices);
  const Value chosen = expand_dims(call.opset() < 11 ? indices : wrapped, {axis});
  Shape result = chosen.shape();
  result[axis] = depth;
  const Value hot = equal(chosen, coordinate(call.graph(), result, axis));
  const Value on = slice_axis(values, 0, 1, 1);
  return where(hot, on, slice_axis(values, 0, 0, 1));
}

}  // namespace

Operators source_operators() {
  return {
      {"Constant", constant_value},
      {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye_like},
      {"OneHot", one_hot},
      {"Range", range},
      {"Shape", shape},
      {"Size", [](Call& call) { return dimension(call.graph(), product(call.input(0).shape())); }},
  };
}

}  // namespace kiln::onnx
