#include "ops/segments.h"

#include "ops/arithmetic.h"
#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Value empty_segment(Function combiner, Value x) {
  if (is_float(x.dtype()) && combiner == Function::kMin) return scalar_like(x, greatest_finite(x.dtype()));
  if (is_float(x.dtype()) && combiner == Function::kMax) return scalar_like(x, -greatest_finite(x.dtype()));
  return constant(x.graph(), identity_of(combiner, x.dtype()));
}

void expect_numbers(Value x, Value numbers) {
  if (!is_integer(numbers.dtype()) || numbers.rank() > x.rank()) {
    fail(numbers.type(), " cannot number the segments of ", x.shape());
  }
}

}  // namespace

Value reduce_segments(Function combiner, Value x, Value numbers, const Dim& count) {
  expect_numbers(x, numbers);
  // One more segment, in front, takes what is left out.
  Shape shape(x.shape().begin() + numbers.rank(), x.shape().end());
  shape.insert(shape.begin(), count + 1);
  const Value shifted = cast(numbers, DType::kInt64) + 1;
  const Value places = maximum(shifted, scalar_like(shifted, 0));
  return slice_axis(scatter(broadcast_to(empty_segment(combiner, x), shape), x, {places}, combiner), 0, 1, count);
}

Value segment_sizes(Value x, Value numbers, const Dim& count) {
  expect_numbers(x, numbers);
  const Value ones = full(x.graph(), {DType::kInt64, numbers.shape()}, 1);
  const Value sizes = cast(reduce_segments(Function::kAdd, ones, numbers, count), x.dtype());
  return expand_dims(sizes, axes_between(1, 1 + x.rank() - numbers.rank()));
}

Value segment_count(Value numbers) {
  const Value greatest = reduce(Function::kMax, cast(numbers, DType::kInt64), axes_between(0, numbers.rank()));
  return maximum(greatest, scalar_like(greatest, -1)) + 1;
}

}  // namespace kiln::ops
