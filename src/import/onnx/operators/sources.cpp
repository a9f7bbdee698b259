// Operators that make a tensor from attributes and sizes.
#include <algorithm>

#include "import/onnx/operators/operators.h"
#include "import/shaping.h"
#include "ops/lookups.h"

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

Value any_range(Call& call) {
  call.ignore("stash_type");
  return range(call.evaluator(), call.input(0), call.input(1), call.input(2));
}

Value eye_like(Call& call) {
  const Value x = call.input(0);
  if (x.rank() != 2) fail("expected a matrix, not ", x.shape());
  const Value diagonal = coordinate(call.graph(), x.shape(), 0) + call.integer("k", 0);
  return cast(equal(diagonal, coordinate(call.graph(), x.shape(), 1)), call.dtype("dtype", x.dtype()));
}

Value any_one_hot(Call& call) {
  const Value indices = cast(call.input(0), DType::kInt64);
  const Dim depth = call.evaluator().extents(cast(as_scalar(call.input(1)), DType::kInt64))[0];
  const Value values = require_shape(call.input(2), {2}, {"expected two values, not ", call.input(2).shape()});
  const Value wrapped =
      where(less(indices, scalar_like(indices, 0)), indices + dimension(call.graph(), depth), indices);
  const Value hot = one_hot(call.opset() < 11 ? indices : wrapped, depth, call.integer("axis", -1));
  const Value on = slice_axis(values, 0, 1, 1);
  return where(hot, on, slice_axis(values, 0, 0, 1));
}

}  // namespace

Operators source_operators() {
  return {
      {"Constant", constant_value},
      {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye_like},
      {"OneHot", any_one_hot},
      {"Range", any_range},
      {"Shape", shape},
      {"Size", [](Call& call) { return dimension(call.graph(), product(call.input(0).shape())); }},
  };
}

}  // namespace kiln::onnx
