// Operators that rearrange all the elements of their inputs, or tell of their shapes.
#include "import/shaping.h"
#include "import/tflite/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/batch_blocks.h"
#include "ops/blocks.h"
#include "ops/rearranging.h"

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
  return permute(x, call.static_integers(call.input(1), "permutation"));
}

/// The codes of an input, as the output would have them.
Value requantized(Call& call, std::size_t position) {
  const Declared& from = call.operand(position);
  const Declared& to = call.result();
  if (!from.is_quantized() || !to.is_quantized() ||
      (from.quantization.scales == to.quantization.scales &&
       from.quantization.zero_points == to.quantization.zero_points)) {
    return call.input(position);
  }
  const float ratio = float(from.scale()) * (1 / float(to.scale()));
  return as_codes(round_half_away(cast(call.input(position), DType::kFloat32) * ratio - from.zero_point() * ratio), to);
}

/// The tensor that `part` is the rows of from `first` on, if it is so. Otherwise null.
Value whole_of(Value part, const Dim& first) {
  if (!part->is(Primitive::kSlice)) return {};
  const Value whole = part->operands[0];
  Shape starts(whole.rank());
  starts[0] = first;
  const bool are_rows = part->attributes.dims("starts") == starts &&
                        part->attributes.integers("steps") == Ints(whole.rank(), 1) &&
                        std::equal(part.shape().begin() + 1, part.shape().end(), whole.shape().begin() + 1);
  return are_rows ? whole : Value();
}

/// The converter has a loop set a row of a list by joining the rows before it, the new one, and the rows after it. A
/// scatter does that in place. Null if `parts` are anything else.
Value with_row_replaced(const Values& parts) {
  if (parts.size() != 3) return {};
  const Value list = whole_of(parts[0], 0);
  const Dim row = parts[0].dim(0);
  if (!list || row.is_constant() || whole_of(parts[2], row + 1) != list) return {};
  Shape one_row = list.shape();
  one_row[0] = 1;
  if (parts[1].shape() != one_row || row + 1 + parts[2].dim(0) != list.dim(0)) return {};
  return scatter(list, squeeze(parts[1], {0}), {dimension(list.graph(), row)});
}

Value concatenation(Call& call) {
  call.choice<bool>("activation", {{"none", true}});
  Values parts = call.inputs();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = requantized(call, i);
    if (parts[i].rank() == 0) parts[i] = flattened(parts[i]);
  }
  const std::int64_t axis = call.option("axis");
  const Value replaced = axis == 0 ? with_row_replaced(parts) : Value();
  return replaced ? replaced : concat(parts, axis);
}

Value pack_operator(Call& call) {
  call.ignore("count");
  return stack(call.inputs(), call.option("axis"));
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
  const Value x = call.input(0);
  return flip(x, call.static_integers(call.input(1), "axes"));
}

Value reverse_sequence(Call& call) {
  const Value x = call.input(0);
  return reverse_sequences(x, call.input(1), call.option("time_axis"), call.option("batch_axis"));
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
