#include "import/shaping.h"

#include <algorithm>
#include "ops/operands.h"
#include "ops/ops.h"
#include "support/error.h"

namespace kiln {

using namespace ops;

namespace {

/// What the 0s and the -1 of a Reshape stand for. A symbolic size is taken at its word.
Shape resolve_shape(Value x, Shape shape, bool zero_copies) {
  const Message mismatch{"cannot reshape ", x.shape(), " to ", shape};
  for (std::size_t axis = 0; zero_copies && axis < shape.size(); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.dim(axis);
  }
  const auto rest = std::ranges::find(shape, Dim(-1));
  if (rest == shape.end()) return shape;
  *rest = 1;
  const Dim others = product(shape);
  require(x.graph(), provably_at_most(others, 0), mismatch);
  *rest = exact_div(product(x.shape()), others).value_or(floor_div(product(x.shape()), others));
  require(x.graph(), product(x.shape()) - product(shape), mismatch);
  return shape;
}

/// The same for a shape that is data.
Value resolve_shape(Value x, Value shape, bool zero_copies) {
  if (zero_copies) {
    const Value own = dimensions(x.graph(), x.shape());
    const Value copied = pad_or_crop(own, scalar_like(own, 0), {0}, {shape.dim(0) - x.rank()});
    shape = where(equal(shape, scalar_like(shape, 0)), copied, shape);
  }
  const Value total = dimension(x.graph(), product(x.shape()));
  const Value rest = total / reduce(Function::kMul, abs(shape), {0});
  return where(equal(shape, scalar_like(shape, -1)), rest, shape);
}

}  // namespace

Value reshape_to(Value x, Shape shape, Zero zero) {
  return reshape(x, resolve_shape(x, std::move(shape), zero == Zero::kCopies));
}

Value reshape_to(Evaluator& evaluator, Value x, Value shape, Zero zero) {
  if (const auto known = evaluator.known_dims(shape)) return reshape_to(x, *known, zero);
  if (!is_integer(shape.dtype())) fail("a shape must be integers, not ", shape.type());
  return reshape(x, evaluator.extents(resolve_shape(x, cast(flattened(shape), DType::kInt64), zero == Zero::kCopies)));
}

Value squeeze_all(Value x) {
  Ints axes;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == 1) {
      axes.push_back(axis);
    } else {
      // The rank is fixed now, so a symbolic extent has to stay.
      require(x.graph(), is_less(0, x.dim(axis)) - is_less(1, x.dim(axis)),
              {cat("axis ", axis, " of "), x.shape(), " can be squeezed only if it is bound with --dim or shapes="});
    }
  }
  return squeeze(x, axes);
}

Value range(Evaluator& evaluator, Value first, Value limit, Value step) {
  const DType dtype = first.dtype();
  const DType wide = is_float(dtype) ? compute_type(dtype) : DType::kInt64;
  const Value start = cast(as_scalar(first), wide);
  const Value distance = cast(as_scalar(limit), wide) - start;
  const Value delta = cast(as_scalar(step), wide);
  // Integer division truncates, so a step less one is added to round it up.
  const Value steps = is_float(dtype) ? cast(map(Function::kCeil, {distance / delta}), DType::kInt64)
                                      : (distance + delta - clamp(delta, -1, 1)) / delta;
  const Dim count = evaluator.extents(maximum(steps, scalar_like(steps, 0)))[0];
  return cast(cast(iota(first.graph(), count), wide) * delta + start, dtype);
}

}  // namespace kiln
