// Operators that cut tensors up, join them, reverse them and pad them.
#include "import/slicing.h"

#include "import/strided_slice.h"
#include "import/tensorflow/operators/operators.h"
#include "ops/mirror.h"
#include "ops/rearranging.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;

/// The elements of the vector `sizes`, in which a -1 stands for that element of `rests`.
Shape sizes_or_rests(Call& call, Value sizes, Value rests) {
  sizes = cast(flattened(sizes), DType::kInt64);
  rests = broadcast_to(rests, sizes.shape());
  Shape extents;
  for (std::int64_t i = 0; i < sizes.dim(0).value(); ++i) {
    const Value size = select_along(sizes, 0, i);
    const std::optional<Shape> known = call.evaluator().known_dims(size);
    const Value resolved = where(equal(size, scalar_like(size, -1)), select_along(rests, 0, i), size);
    extents.push_back(call.evaluator().extents(known && known->front() != -1 ? size : resolved)[0]);
  }
  return extents;
}

Value block_of(Call& call) {
  const Value x = call.input(0);
  const Shape starts = extents_from(call, 1);
  if (std::ssize(starts) != x.rank() || product(call.input(2).shape()) != x.rank()) {
    fail("a slice of ", x.shape(), " needs a beginning and a size for each axis");
  }
  const Value whole = dimensions(call.graph(), x.shape());
  const Shape sizes = sizes_or_rests(call, call.input(2), whole - dimensions(call.graph(), starts));
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    require(call.graph(), max(starts[axis] + sizes[axis] - x.dim(axis), 0),
            {"a slice of ", sizes, " from ", starts, " does not fit in ", x.shape()});
  }
  return slice(x, starts, Ints(x.rank(), 1), sizes);
}

Value indexed(Call& call, Value x) {
  return strided_slice(
      call.evaluator(), x,
      {call.input(1), call.input(2), call.input(3), call.integer("begin_mask", 0), call.integer("end_mask", 0),
       call.integer("ellipsis_mask", 0), call.integer("new_axis_mask", 0), call.integer("shrink_axis_mask", 0)});
}

Value assign_to_slice(Call& call) {
  const Value x = call.input(0);
  const Value places = indexed(call, reshape(iota(call.graph(), product(x.shape())), x.shape()));
  return reshape(scatter(flattened(x), broadcast_to(call.input(4), places.shape()), {places}), x.shape());
}

Values split_equally(Call& call) {
  return split_evenly(call.input(1), call.static_integer(call.input(0), "axis"), call.integer("num_split"));
}

Values split_by_sizes(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.static_integer(call.input(2), "axis");
  const Value given = cast(flattened(call.input(1)), DType::kInt64);
  if (given.dim(0) != output_count(call, "num_split")) fail("it needs a size for each output, not ", given.shape());
  const Value rest = dimension(call.graph(), x.dim(axis) - 1) - sum(given, {0});
  return split_along(x, axis, sizes_or_rests(call, given, rest));
}

Values unpack(Call& call) { return unstack_along(call.input(0), call.integer("axis", 0), call.integer("num")); }

Value pack_along(Call& call) { return stack(call.inputs(), call.integer("axis", 0)); }

Value join_parts(Call& call, Values parts, Value axis) {
  if (parts.empty()) fail("it has nothing to join");
  // Old graphs join scalars as if they were vectors.
  for (Value& part : parts) part = part.rank() == 0 ? flattened(part) : part;
  return concat(parts, call.static_integer(axis, "axis"));
}

Value join_axis_last(Call& call) {
  const Values inputs = call.inputs();
  return join_parts(call, {inputs.begin(), inputs.end() - 1}, inputs.back());
}

Value join_rows(Call& call) {
  call.ignore("shape");
  return concat(call.inputs(), 0);
}

Value reverse_listed(Call& call) {
  return flip(call.input(0), distinct_axes(call, call.input(1), call.input(0).rank()));
}

Value reverse_flagged(Call& call) {
  const Ints flags = call.static_integers(cast(call.input(1), DType::kInt64), "axes");
  Ints axes = axes_between(0, std::ssize(flags));
  std::erase_if(axes, [&](std::int64_t axis) { return flags[axis] == 0; });
  return flip(call.input(0), axes);
}

Value reverse_each_sequence(Call& call) {
  return reverse_sequences(call.input(0), call.input(1), call.integer("seq_dim"), call.integer("batch_dim", 0));
}

Value rolled(Call& call) {
  const Shape shifts = call.evaluator().offsets(call.input(1));
  return roll_axes(call.input(0), call.static_integers(call.input(2), "axes"), shifts);
}

Value pad_with_constant(Call& call) {
  const Value fill = call.optional_input(2) ? as_scalar(call.input(2)) : scalar_like(call.input(0), 0);
  return pad_by_pairs(call.evaluator(), call.input(0), call.input(1),
                      [&](Value x, const Shape& before, const Shape& after) { return pad(x, fill, before, after); });
}

}  // namespace

Value mirror_padded(Call& call, Value x, Value paddings) {
  const int skipped = call.choice<int>("mode", {{"REFLECT", 1}, {"SYMMETRIC", 0}});
  return pad_by_pairs(call.evaluator(), x, paddings, [&](Value y, const Shape& before, const Shape& after) {
    return with_mirror_images(y, before, after, skipped);
  });
}

Operators slicing_operators() {
  return {
      {"Concat", [](Call& call) { return join_parts(call, call.inputs(1), call.input(0)); }},
      {"ConcatV2", join_axis_last},
      {"MirrorPad", [](Call& call) { return mirror_padded(call, call.input(0), call.input(1)); }},
      {"Pack", pack_along},
      {"Pad", pad_with_constant},
      {"PadV2", pad_with_constant},
      {"ParallelConcat", join_rows},
      {"Reverse", reverse_flagged},
      {"ReverseSequence", reverse_each_sequence},
      {"ReverseV2", reverse_listed},
      {"Roll", rolled},
      {"Slice", block_of},
      {"Split", split_equally},
      {"SplitV", split_by_sizes},
      {"StridedSlice", [](Call& call) { return indexed(call, call.input(0)); }},
      {"TensorStridedSliceUpdate", assign_to_slice},
      {"Unpack", unpack},
  };
}

}  // namespace kiln::tensorflow
