// Operators that rearrange all the elements of their inputs, or tell of their shapes.
#include "import/shaping.h"
#include "import/tflite/operators/operators.h"
#include "ops/batch_blocks.h"
#include "ops/blocks.h"
#include "ops/ordering.h"

namespace kiln::tflite {
namespace {

using namespace ops;

Value shape_of(Call& call) {
  call.ignore("type");
  return dimensions(call.graph(), call.input(0).shape());
}

/// The shape is the second input if that is a vector, and otherwise an option.
Value reshape_operator(Call& call) {
  const Value x = call.input(0);
  const Value given = call.optional_input(1);
  const Ints shape = call.integers("shape", Ints());
  if (given && (given.rank() == 1 || !call.has("shape"))) return reshape_to(call.evaluator(), x, given);
  // Old converters write the shape of a scalar so.
  return reshape_to(x, shape == Ints{0} ? Shape() : to_shape(shape));
}

Value squeeze_operator(Call& call) {
  const Ints axes = call.integers("axes", Ints());
  return axes.empty() ? squeeze_all(call.input(0)) : squeeze(call.input(0), axes);
}

Value expand_operator(Call& call) {
  const Value x = call.input(0);
  return expand_dims(x, {call.static_integer(call.input(1), "axis")});
}

Value transpose_operator(Call& call) {
  const Value x = call.input(0);
  Ints permutation = call.static_integers(call.input(1), "permutation");
  for (std::int64_t& axis : permutation) axis = normalize_axis(axis, x.rank());
  return transpose(x, permutation);
}

Values parts_of_result(Call& call) {
  Values parts{requantized(call, 0)};
  while (parts.size() < call.input_count()) parts.push_back(requantized(call, parts.size()));
  return parts;
}

Value concatenation(Call& call) {
  call.choice<bool>("activation", {{"none", true}});
  Values parts = parts_of_result(call);
  // Scalars are joined as vectors of one element.
  for (Value& part : parts) part = part.rank() == 0 ? flattened(part) : part;
  return concat(parts, call.option("axis"));
}

Value pack_operator(Call& call) {
  call.ignore("count");
  const std::int64_t axis = call.option("axis");
  Values parts = parts_of_result(call);
  for (Value& part : parts) part = expand_dims(part, {axis});
  return concat(parts, axis);
}

template <Value (*function)(Value, const Shape&)>
Value with_extents(Call& call) {
  const Value x = call.input(0);
  return function(x, call.evaluator().extents(call.input(1)));
}

Value broadcast_arguments(Call& call) {
  const Shape first = call.evaluator().extents(call.input(0));
  return dimensions(call.graph(), broadcast_shapes(first, call.evaluator().extents(call.input(1))));
}

Value reverse(Call& call) {
  Value x = call.input(0);
  for (const std::int64_t axis : normalize_axes(call.static_integers(call.input(1), "axes"), x.rank())) {
    x = slice_axis(x, axis, x.dim(axis) - 1, x.dim(axis), -1);
  }
  return x;
}

Value reverse_sequence(Call& call) {
  const Value x = call.input(0);
  Ints order{normalize_axis(call.option("time_axis"), x.rank()), normalize_axis(call.option("batch_axis"), x.rank())};
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != order[0] && axis != order[1]) order.push_back(axis);
  }
  const Value time_first = transpose(x, order);
  return transpose(reverse_prefixes(time_first, call.input(1)), inverse_permutation(order));
}

template <Value (*function)(Value, std::int64_t, DepthOrder)>
Value depth_and_space(Call& call) {
  return move_axis(function(move_axis(call.input(0), -1, 1), call.option("size"), DepthOrder::kBlockFirst), 1, -1);
}

template <Value (*function)(Value, const Ints&, const Shape&)>
Value batch_and_space(Call& call) {
  const Ints block = call.static_integers(call.input(1), "block");
  const Shape margins = call.evaluator().extents(call.input(2));
  // Padding is zeros, so codes go through less their zero point. That may wrap round, but then wraps back.
  const Value zero = zero_code(call);
  const Value x = call.input(0);
  return uniform_value(zero) == 0 ? function(x, block, margins) : function(x - zero, block, margins) + zero;
}

}  // namespace

Operators shape_operators() {
  return {
      {"BATCH_TO_SPACE_ND", batch_and_space<batch_to_space>},
      {"BROADCAST_ARGS", broadcast_arguments},
      {"BROADCAST_TO", with_extents<broadcast_to>},
      {"CONCATENATION", concatenation},
      {"DEPTH_TO_SPACE", depth_and_space<depth_to_space>},
      {"EXPAND_DIMS", expand_operator},
      {"PACK", pack_operator},
      {"RANK", +[](Call& call) { return dimension(call.graph(), call.input(0).rank()); }},
      {"RESHAPE", reshape_operator},
      {"REVERSE_SEQUENCE", reverse_sequence},
      {"REVERSE_V2", reverse},
      {"SHAPE", shape_of},
      {"SPACE_TO_BATCH_ND", batch_and_space<space_to_batch>},
      {"SPACE_TO_DEPTH", depth_and_space<space_to_depth>},
      {"SQUEEZE", squeeze_operator},
      {"TILE", with_extents<tile>},
      {"TRANSPOSE", transpose_operator},
  };
}

}  // namespace kiln::tflite
