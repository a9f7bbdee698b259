#include "ops/views.h"

#include <algorithm>
#include <numeric>

#include "ops/control.h"
#include "ops/registry.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

bool provably_differ(const Dim& a, const Dim& b) { return provably_at_most(a + 1, b) || provably_at_most(b + 1, a); }

Ints identity_permutation(std::int64_t rank) { return axes_between(0, rank); }

/// Whether `extent` is `target` cut off at a limit above one, as a slice of a position table is. It is then one only
/// where `target` is, so it never stretches.
bool is_capped(const Dim& extent, const Dim& target) {
  const std::int64_t limit = range_of(extent).upper;
  return limit > 1 && extent == min(target, limit);
}

Factors reshape_factors(const Node& node) {
  const Shape& from = node.operands[0].shape();
  Factors factors{.parallel = node.attributes.dims("shape")};
  if (provably_differ(product(from), product(factors.parallel)))
    fail("cannot reshape ", from, " to ", factors.parallel);
  factors.operands = {unflatten(flatten(factors.result_index(), factors.parallel), from)};
  return factors;
}

Factors transpose_factors(const Node& node) {
  const Value x = node.operands[0];
  const Ints permutation = node.attributes.integers("permutation");
  if (!std::ranges::is_permutation(permutation, identity_permutation(x.rank()))) {
    fail(permutation, " is not a permutation of the axes of ", x.shape());
  }
  Factors factors{.parallel = permuted(x.shape(), permutation)};
  factors.operands = {permuted(factors.result_index(), inverse_permutation(permutation))};
  return factors;
}

Factors broadcast_factors(const Node& node) {
  const Shape& from = node.operands[0].shape();
  Factors factors{.parallel = node.attributes.dims("shape"), .operands = {{}}};
  if (from.size() > factors.parallel.size()) fail("cannot broadcast ", from, " to ", factors.parallel);
  std::size_t axis = factors.parallel.size() - from.size();
  for (const Dim& extent : from) {
    if (provably_differ(extent, 1) && provably_differ(extent, factors.parallel[axis])) {
      fail("cannot broadcast ", from, " to ", factors.parallel);
    }
    const Dim stride = extent == factors.parallel[axis] ? 1 : max(min(extent - 1, 1), 0);
    factors.operands[0].push_back(factors.variable(axis++) * stride);
  }
  return factors;
}

Factors slice_factors(const Node& node) {
  const Value x = node.operands[0];
  const Shape& starts = node.attributes.dims("starts");
  const Ints steps = node.attributes.integers("steps");
  Factors factors{.parallel = node.attributes.dims("shape"), .operands = {{}}};
  if (starts.size() != x.rank() || steps.size() != x.rank() || factors.parallel.size() != x.rank()) {
    fail("a slice of ", x.shape(), " needs a start, a step and an extent for each axis");
  }
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim& extent = factors.parallel[axis];
    for (const Dim& end : {starts[axis], starts[axis] + (extent - 1) * steps[axis]}) {
      if (provably_at_most(1, extent) && (provably_at_most(end, -1) || provably_at_most(x.dim(axis), end))) {
        fail("a slice reaches element ", end, " of axis ", axis, " of ", x.shape());
      }
    }
    factors.operands[0].push_back(starts[axis] + factors.variable(axis) * steps[axis]);
  }
  return factors;
}

Factors window_factors(const Node& node) {
  const Value x = node.operands[0];
  const Ints axes = node.attributes.integers("axes");
  const Shape& sizes = node.attributes.dims("sizes");
  const Ints strides = node.attributes.integers("strides");
  const Ints dilations = node.attributes.integers("dilations");
  if (sizes.size() != axes.size() || strides.size() != axes.size() || dilations.size() != axes.size()) {
    fail("a window over ", axes.size(), " axes needs as many sizes, strides and dilations");
  }
  normalize_axes(axes, x.rank());

  Factors factors{.parallel = x.shape()};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (strides[i] < 1 || dilations[i] < 1 || provably_at_most(sizes[i], 0)) {
      fail("the sizes ", sizes, ", strides ", strides, " and dilations ", dilations, " of a window must be positive");
    }
    Dim& extent = factors.parallel[normalize_axis(axes[i], x.rank())];
    extent = floor_div(extent - (sizes[i] - 1) * dilations[i] - 1, strides[i]) + 1;
    factors.parallel.push_back(sizes[i]);
  }
  Index index = factors.result_index();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Dim& position = index[normalize_axis(axes[i], x.rank())];
    position = position * strides[i] + index[x.rank() + i] * dilations[i];
  }
  index.resize(x.rank());
  factors.operands = {index};
  return factors;
}

const Op kReshape{"reshape", Primitive::kReshape, 1, reshape_factors};
const Op kTranspose{"transpose", Primitive::kTranspose, 1, transpose_factors};
const Op kBroadcast{"broadcast", Primitive::kBroadcast, 1, broadcast_factors};
const Op kSlice{"slice", Primitive::kSlice, 1, slice_factors};
const Op kWindow{"window", Primitive::kWindow, 1, window_factors};

}  // namespace

Family view_ops() { return {&kReshape, &kTranspose, &kBroadcast, &kSlice, &kWindow}; }

Value reshape(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  require(x.graph(), product(x.shape()) - product(shape), {"cannot reshape ", x.shape(), " to ", shape});
  for (const Dim& extent : shape) require(x.graph(), min(extent, 0), {"cannot reshape ", x.shape(), " to ", shape});
  return emit(kReshape, {x}, {{"shape", shape}});
}

Value expand_dims(Value x, const Ints& axes) {
  Shape shape = x.shape();
  for (const std::int64_t axis : normalize_axes(axes, x.rank() + axes.size())) shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value squeeze(Value x, const Ints& axes) {
  Shape shape = x.shape();
  std::int64_t removed = 0;
  for (const std::int64_t axis : normalize_axes(axes, x.rank())) {
    require(x.graph(), x.dim(axis) - 1, {cat("cannot squeeze axis ", axis, " of "), x.shape()});
    shape.erase(shape.begin() + axis - removed++);
  }
  return shape == x.shape() ? x : emit(kReshape, {x}, {{"shape", shape}});
}

Value transpose(Value x, const Ints& permutation) {
  return permutation == identity_permutation(x.rank()) ? x : emit(kTranspose, {x}, {{"permutation", permutation}});
}

Value move_axis(Value x, std::int64_t from, std::int64_t to) {
  Ints permutation = identity_permutation(x.rank());
  from = normalize_axis(from, x.rank());
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + normalize_axis(to, x.rank()), from);
  return transpose(x, permutation);
}

Ints inverse_permutation(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (std::size_t axis = 0; axis < permutation.size(); ++axis) inverse[permutation[axis]] = axis;
  return inverse;
}

Value broadcast_to(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  if (x.rank() > shape.size()) fail("cannot broadcast ", x.shape(), " to ", shape);
  const Message mismatch{"cannot broadcast ", x.shape(), " to ", shape};
  Shape own = x.shape();
  auto target = shape.end() - x.rank();
  for (Dim& extent : own) {
    if (is_capped(extent, *target)) extent = *target;
    require(x.graph(), (extent - 1) * (extent - *target++), mismatch);
  }
  x = require_shape(x, own, mismatch);
  return own == shape ? x : emit(kBroadcast, {x}, {{"shape", shape}});
}

Value tile(Value x, const Shape& counts) {
  if (counts.size() != x.rank()) fail("cannot tile ", x.shape(), " by ", counts);
  Shape spaced;
  Shape copies;
  Shape shape;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    spaced.insert(spaced.end(), {1, x.dim(axis)});
    copies.insert(copies.end(), {counts[axis], x.dim(axis)});
    shape.push_back(counts[axis] * x.dim(axis));
  }
  return shape == x.shape() ? x : reshape(broadcast_to(reshape(x, spaced), copies), shape);
}

Value repeat(Value x, std::int64_t axis, const Dim& count) {
  axis = normalize_axis(axis, x.rank());
  Shape copies = x.shape();
  copies.insert(copies.begin() + axis + 1, count);
  Shape shape = x.shape();
  shape[axis] = shape[axis] * count;
  return reshape(broadcast_to(expand_dims(x, {axis + 1}), copies), shape);
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Shape shape = a;
  auto extent = shape.end() - b.size();
  for (const Dim& other : b) {
    if (*extent == 1 || (other != 1 && other.is_constant() && !extent->is_constant())) {
      *extent = other;
    } else if (!extent->is_constant() && !other.is_constant()) {
      *extent = max(*extent, other);
    } else if (other != 1 && other.is_constant() && other != *extent) {
      fail("cannot broadcast ", a, " with ", b);
    }
    ++extent;
  }
  return shape;
}

Value slice(Value x, const Shape& starts, const Ints& steps, const Shape& shape) {
  if (shape == x.shape() && starts == Shape(x.rank(), 0) && steps == Ints(x.rank(), 1)) return x;
  return emit(kSlice, {x}, {{"starts", starts}, {"steps", steps}, {"shape", shape}});
}

Value slice_axis(Value x, std::int64_t axis, const Dim& start, const Dim& extent, std::int64_t step) {
  axis = normalize_axis(axis, x.rank());
  Shape starts(x.rank(), 0);
  Ints steps(x.rank(), 1);
  Shape shape = x.shape();
  std::tie(starts[axis], steps[axis], shape[axis]) = std::tie(start, step, extent);
  return slice(x, starts, steps, shape);
}

Value window(Value x, const Ints& axes, const Shape& sizes, const Ints& strides, const Ints& dilations) {
  for (std::size_t i = 0; i < std::min({axes.size(), sizes.size(), dilations.size()}); ++i) {
    require(x.graph(), min(x.dim(axes[i]) - (sizes[i] - 1) * dilations[i] - 1, 0),
            {"a window of ", sizes, cat(" with dilations ", dilations, " does not fit along axes ", axes, " of "),
             x.shape()});
  }
  return emit(kWindow, {x}, {{"axes", axes}, {"sizes", sizes}, {"strides", strides}, {"dilations", dilations}});
}

Ints axes_between(std::int64_t first, std::int64_t end) {
  Ints axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Ints normalize_axes(const Ints& axes, std::int64_t rank) {
  Ints normalized;
  for (const std::int64_t axis : axes) normalized.push_back(normalize_axis(axis, rank));
  std::ranges::sort(normalized);
  if (std::ranges::adjacent_find(normalized) != normalized.end()) fail("an axis is repeated in ", axes);
  return normalized;
}

}  // namespace kiln::ops
