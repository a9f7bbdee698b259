#include "ops/sequence_algorithms.h"

#include <algorithm>

#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/requirements.h"
#include "ops/scans.h"
#include "ops/views.h"
#include "support/text.h"

namespace kiln::ops {
namespace {

Value flat(Value x) { return reshape(x, {product(x.shape())}); }
Value head(Value x, const Dim& end) { return slice_axis(x, 0, 0, end); }
Value tail(Value x, const Dim& start) { return slice_axis(x, 0, start, x.dim(0) - start); }
Value column(Value table, std::int64_t position) { return flat(slice_axis(table, 1, position, 1)); }
Value extents_along(const Sequence& sequence, std::int64_t axis) { return column(sequence.table, axis + 1); }

Value widened_to(Value shapes, const Dim& rank) {
  return pad(shapes, scalar_like(shapes, kNoAxis), {0, 0}, {0, rank - shapes.dim(1)});
}

/// Where the tensor at `position` starts in the data, or the last one ends.
Dim start_of(const Sequence& sequence, const Dim& position) {
  if (position == 0) return 0;
  if (position == sequence.length()) return sequence.data.dim(0);
  Graph& graph = sequence.data.graph();
  const Value starts = concat({column(sequence.table, 0), dimensions(graph, sequence.data.shape())}, 0);
  return bind(gather(starts, {dimension(graph, position)}), "start");
}

/// The extent that all the tensors are required to have along `axis`. If there are none, it is 0.
Dim common_extent(const Sequence& sequence, const Outline& outline, std::int64_t axis) {
  if (const std::optional<Dim>& known = outline[axis]) return *known;
  const Value extents = extents_along(sequence, axis);
  const Value largest = maximum(reduce(Function::kMax, extents, {0}), scalar_like(extents, 0));
  require_all(equal(extents, largest), {cat("cannot join tensors that differ along axis ", axis)});
  return bind(largest, "extent");
}

/// A shape as the three parts that an axis divides it into.
struct Around {
  Around(const Shape& shape, std::int64_t axis)
      : outer(product({shape.begin(), shape.begin() + axis})),
        extent(shape[axis]),
        inner(product({shape.begin() + axis + 1, shape.end()})) {}

  Dim outer;
  Dim extent;
  Dim inner;
};

/// Where each run of `inner` elements comes to lie, counted in runs, when a tensor is cut into parts of these sizes.
Value places_in_parts(const Around& whole, Value sizes) {
  Graph& graph = sizes.graph();
  const Value ends = cumulative(Function::kAdd, sizes, 0);
  const Value cuts = scatter(full(graph, {DType::kInt64, {whole.extent + 1}}, 0), full(graph, sizes.type(), 1), {ends},
                             Function::kAdd);
  const Value part = head(cumulative(Function::kAdd, cuts, 0), whole.extent);
  const Value first = gather(ends - sizes, {part});
  const Value size = gather(sizes, {part});
  const Value start = first * dimension(graph, whole.outer);
  const Value within = iota(graph, whole.extent) - first;
  return start + within + expand_dims(iota(graph, whole.outer), {1}) * size;
}

}  // namespace

Sequence sequence_of(Value data, Value shapes) {
  const Value starts = cumulative(Function::kAdd, reduce(Function::kMul, abs(shapes), {1}), 0, {.exclusive = true});
  return {data, concat({expand_dims(starts, {1}), shapes}, 1)};
}

Value shapes_of(const Sequence& sequence) { return slice_axis(sequence.table, 1, 1, sequence.table.dim(1) - 1); }

Sequence pack(const Values& tensors) {
  const std::int64_t width = 1 + std::ranges::max(tensors, {}, &Value::rank).rank();
  Values parts;
  Shape cells;
  Dim start;
  for (const Value& x : tensors) {
    parts.push_back(flat(x));
    cells.push_back(start);
    cells.insert(cells.end(), x.shape().begin(), x.shape().end());
    cells.resize(parts.size() * width, kNoAxis);
    start = start + product(x.shape());
  }
  return {concat(parts, 0), reshape(dimensions(tensors[0].graph(), cells), {std::ssize(tensors), width})};
}

Sequence insert(const Sequence& sequence, Value x, const Dim& position) {
  if (position == sequence.length() && sequence.table.dim(1) == x.rank() + 1) return append(sequence, x);
  const Dim rank = max(sequence.table.dim(1) - 1, x.rank());
  const Value shapes = widened_to(shapes_of(sequence), rank);
  const Value row = widened_to(reshape(dimensions(x.graph(), x.shape()), {1, x.rank()}), rank);
  const Dim start = start_of(sequence, position);
  const Value data = concat({head(sequence.data, start), flat(x), tail(sequence.data, start)}, 0);
  return sequence_of(data, concat({head(shapes, position), row, tail(shapes, position)}, 0));
}

Sequence erase(const Sequence& sequence, const Dim& position) {
  const Dim start = start_of(sequence, position);
  const Dim end = start_of(sequence, position + 1);
  const Value data = concat({head(sequence.data, start), tail(sequence.data, end)}, 0);
  const Value shapes = shapes_of(sequence);
  return sequence_of(data, concat({head(shapes, position), tail(shapes, position + 1)}, 0));
}

Value stack(const Sequence& sequence, const Outline& outline) {
  Shape shape{sequence.length()};
  for (std::int64_t axis = 0; axis < outline.size(); ++axis) shape.push_back(common_extent(sequence, outline, axis));
  return reshape(sequence.data, shape);
}

Sequence unstack(Value x) {
  const Value row = dimensions(x.graph(), {x.shape().begin() + 1, x.shape().end()});
  return sequence_of(flat(x), broadcast_to(row, {x.dim(0), x.rank() - 1}));
}

Value concatenate(const Sequence& sequence, const Outline& outline, std::int64_t axis) {
  axis = normalize_axis(axis, outline.size());
  const Value sizes = extents_along(sequence, axis);
  const std::optional<Dim>& each = outline[axis];
  const Dim total = each ? *each * sequence.length() : bind(sum(sizes, {0}), "extent");
  Shape shape;
  for (std::int64_t i = 0; i < outline.size(); ++i) {
    shape.push_back(i == axis ? total : common_extent(sequence, outline, i));
  }
  const Around whole(shape, axis);
  if (whole.outer == 1) return reshape(sequence.data, shape);
  const Value runs = reshape(sequence.data, {whole.outer * total, whole.inner});
  return reshape(gather(runs, {places_in_parts(whole, sizes)}), shape);
}

Sequence split(Value x, std::int64_t axis, Value sizes) {
  Graph& graph = x.graph();
  axis = normalize_axis(axis, x.rank());
  const Around whole(x.shape(), axis);
  const Value extent = dimension(graph, whole.extent);
  const Message mismatch{cat("the sizes of the parts do not make up axis ", axis, " of "), x.shape()};
  require_all(less_equal(sizes, extent), mismatch);
  require_all(less_equal(scalar_like(sizes, 0), sizes), mismatch);
  require_all(equal(sum(sizes, {0}), extent), mismatch);

  const Value is_cut = equal(iota(graph, x.rank()), dimension(graph, axis));
  const Value shapes = where(is_cut, expand_dims(sizes, {1}), dimensions(graph, x.shape()));
  if (whole.outer == 1) return sequence_of(flat(x), shapes);
  const Value room = full(graph, {x.dtype(), {whole.outer * whole.extent, whole.inner}}, 0);
  const Value runs = reshape(x, {whole.outer, whole.extent, whole.inner});
  return sequence_of(flat(scatter(room, runs, {places_in_parts(whole, sizes)})), shapes);
}

}  // namespace kiln::ops
