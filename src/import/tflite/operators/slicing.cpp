// Cutting tensors, and padding them.
#include "import/slicing.h"

#include "import/strided_slice.h"
#include "import/tflite/operators/operators.h"
#include "ops/mirror.h"

namespace kiln::tflite {
namespace {

using namespace ops;

/// `size`, but `rest` if it is -1.
Dim size_or_rest(const Dim& size, const Dim& rest) {
  return provably_at_most(0, size) ? size : size + is_less(size, 0) * (rest - size);
}

Value slice_operator(Call& call) {
  const Value x = call.input(0);
  const Shape starts = call.evaluator().extents(call.input(1));
  Shape sizes = call.evaluator().offsets(call.input(2));
  const Message misfit{"cannot take ", sizes, " from ", starts, " on in ", x.shape()};
  require(call.graph(), starts.size() != x.rank() || sizes.size() != x.rank(), misfit);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim rest = x.dim(axis) - starts[axis];
    sizes[axis] = size_or_rest(sizes[axis], rest);
    require(call.graph(), min(rest - sizes[axis], 0) + min(sizes[axis], 0) + min(starts[axis], 0), misfit);
  }
  return slice(x, starts, Ints(x.rank(), 1), sizes);
}

Value strided_slice_operator(Call& call) {
  const Value x = call.input(0);
  const Value begin = call.input(1);
  return strided_slice(call.evaluator(), x,
                       {begin, call.flag("end_is_offset") ? begin + call.input(2) : call.input(2), call.input(3),
                        call.option("begin_mask"), call.option("end_mask"), call.option("ellipsis_mask"),
                        call.option("new_axis_mask"), call.option("shrink_axis_mask")});
}

Values split_equally(Call& call) {
  call.ignore("count");
  const std::int64_t axis = call.static_integer(call.input(0), "axis");
  return split_evenly(call.input(1), axis, call.output_count());
}

Values split_by_sizes(Call& call) {
  call.ignore("count");
  const Value x = call.input(0);
  const std::int64_t axis = call.static_integer(call.input(2), "axis");
  Shape sizes = call.evaluator().offsets(call.input(1));
  Dim rest = x.dim(axis);
  for (const Dim& size : sizes) rest = rest - max(size, 0);
  for (Dim& size : sizes) size = size_or_rest(size, rest);
  return split_along(x, axis, sizes);
}

Values unpack(Call& call) {
  call.ignore("count");
  return unstack_along(call.input(0), call.option("axis"), call.output_count());
}

Value padded(Call& call, const Padder& pad_by) {
  const Value x = call.input(0);
  return pad_by_pairs(call.evaluator(), x, call.input(1), pad_by);
}

Value pad_with_constant(Call& call) {
  const Value fill = call.optional_item(2) ? as_scalar(call.input(2)) : zero_code(call);
  return padded(call, [&](Value x, const Shape& before, const Shape& after) { return pad(x, fill, before, after); });
}

Value mirror_pad(Call& call) {
  const int skipped = call.choice<int>("mode", {{"reflect", 1}, {"symmetric", 0}});
  return padded(call, [&](Value x, const Shape& before, const Shape& after) {
    return with_mirror_images(x, before, after, skipped);
  });
}

}  // namespace

Operators slicing_operators() {
  return {
      {"MIRROR_PAD", mirror_pad},
      {"PAD", pad_with_constant},
      {"PADV2", pad_with_constant},
      {"SLICE", slice_operator},
      {"SPLIT", split_equally},
      {"SPLIT_V", split_by_sizes},
      {"STRIDED_SLICE", strided_slice_operator},
      {"UNPACK", unpack},
  };
}

}  // namespace kiln::tflite
