// Operators that rearrange or repeat all the elements of a tensor, or tell its shape.
#include "import/paddle/operators/operators.h"
#include "import/shaping.h"
#include "ops/lookups.h"
#include "ops/rearranging.h"

namespace kiln::paddle {
namespace {

using namespace ops;

constexpr std::int64_t kHighestRank = 9;  // in Paddle

Value reshape_as_given(Call& call) {
  return reshape_to(call.evaluator(), call.input(0), call.list(1, "shape"), Zero::kCopies);
}

Value flatten_range(Call& call) {
  return merge_axes(call.input(0), call.integer("start_axis", 1), call.integer("stop_axis", 1));
}

Value flatten_to_matrix(Call& call) {
  const Value x = call.input(0);
  const auto middle = x.shape().begin() + normalize_axis(call.integer("axis", 1), x.rank() + 1);
  return reshape(x, {product({x.shape().begin(), middle}), product({middle, x.shape().end()})});
}

/// A listed axis whose extent is not one stays. One of open size is required to be one.
Value squeeze_ones(Call& call) {
  const Value x = call.input(0);
  const Ints given = call.known_list(1, "axis");
  if (given.empty() || x.rank() == 0) return squeeze_all(x);
  std::set<std::int64_t> axes;
  for (const std::int64_t axis : given) {
    if (!x.dim(axis).is_constant() || x.dim(axis) == 1) axes.insert(normalize_axis(axis, x.rank()));
  }
  return squeeze(x, {axes.begin(), axes.end()});
}

/// Each axis counts among those that the ones before it have left.
Value unsqueeze_in_turn(Call& call) {
  Value x = call.input(0);
  for (const std::int64_t axis : call.known_list(1, "axis")) x = expand_dims(x, {axis});
  return x;
}

Value permute_axes(Call& call) {
  call.ignore("data_format");
  return permute(call.input(0), call.integers("perm", Ints()));
}

/// A -1 keeps the extent that is there.
Value expand_to(Call& call, Value given) {
  const Value x = call.input(0);
  Shape own = x.shape();
  const std::int64_t added = given.dim(0).value() - x.rank();
  if (added < 0 || given.dim(0).value() > kHighestRank) fail("cannot expand ", own, " to ", given.dim(0), " axes");
  own.insert(own.begin(), added, 1);
  const Value shape = where(equal(given, scalar_like(given, -1)), dimensions(call.graph(), own), given);
  return broadcast_to(x, call.evaluator().extents(shape));
}

Value expand_like(Call& call) {
  call.ignore("target_shape");
  const Value model = call.optional_input(1);
  return model ? broadcast_to(call.input(0), model.shape()) : expand_to(call, call.list(1, "target_shape"));
}

Value tile_counts(Call& call) {
  return tile_trailing(call.input(0), call.evaluator().extents(call.list(1, "repeat_times")));
}

Value reverse_axes(Call& call) { return flip(call.input(0), call.known_list(1, "axis")); }

Value rolled(Call& call) {
  return roll_axes(call.input(0), call.integers("axis", Ints()), call.evaluator().offsets(call.list(1, "shifts")));
}

Value repeat_elements(Call& call) {
  call.ignore("output_size");
  const Value x = call.input(0);
  const std::int64_t axis = normalize_axis(call.integer("axis", 0), x.rank());
  const Value counts = call.list(1, "repeats");
  if (counts.dim(0) == 1) return repeat(x, axis, call.evaluator().extents(counts)[0]);
  const Value each = require_shape(counts, {x.dim(axis)}, {"cannot repeat ", x.shape(), " by ", counts.shape()});
  return take(x, repeated_positions(each), axis);
}

template <DType kType>
Value shape_vector(Call& call) {
  return cast(dimensions(call.graph(), call.input(0).shape()), kType);
}

Value element_count(Call& call) { return dimension(call.graph(), product(call.input(0).shape())); }

}  // namespace

Operators shape_operators() {
  return {
      {"broadcast_tensors", [](Call& call) { return several(broadcast_together(call.tensors(0))); }},
      {"expand", [](Call& call) { return expand_to(call, call.list(1, "shape")); }},
      {"expand_as", expand_like},
      {"flatten", flatten_range},
      {"flatten2", flatten_to_matrix},
      {"flip", reverse_axes},
      {"is_empty", [](Call& call) { return equal(element_count(call), dimension(call.graph(), 0)); }},
      {"meshgrid", [](Call& call) { return several(mesh_grid(call.tensors(0))); }},
      {"numel", element_count},
      {"repeat_interleave", repeat_elements},
      {"repeat_interleave_with_tensor_index", repeat_elements},
      {"reshape", reshape_as_given},
      {"roll", rolled},
      {"shape", shape_vector<DType::kInt32>},
      {"shape64", shape_vector<DType::kInt64>},
      {"squeeze", squeeze_ones},
      {"tile", tile_counts},
      {"transpose", permute_axes},
      {"unsqueeze", unsqueeze_in_turn},
  };
}

}  // namespace kiln::paddle
