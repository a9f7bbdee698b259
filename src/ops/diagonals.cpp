#include "ops/diagonals.h"

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Shape matrix_of(Value x) {
  if (x.rank() < 2) fail("expected matrices, not ", x.shape());
  return {x.dim(-2), x.dim(-1)};
}

/// `x` with `extents` in the place of its last `count` axes.
Shape ending_in(Value x, std::int64_t count, const Shape& extents) {
  Shape shape(x.shape().begin(), x.shape().end() - count);
  shape.insert(shape.end(), extents.begin(), extents.end());
  return shape;
}

Value at_least_zero(Value x) { return maximum(x, scalar_like(x, 0)); }
Value both(Value a, Value b) { return map(Function::kAnd, {a, b}); }

/// For each element of a matrix, the diagonal that it is on.
Value offsets_in(Graph& graph, const Shape& matrix) {
  const Value columns = coordinate(graph, matrix, 1);
  return columns - coordinate(graph, matrix, 0);
}

/// How the diagonals of the matrices `x` are laid out.
struct Packing {
  Packing(Value x, const Diagonals& diagonals) : graph(x.graph()), matrix(matrix_of(x)), diagonals(diagonals) {
    if (diagonals.lowest > diagonals.highest) {
      fail("there are no diagonals from ", diagonals.lowest, " up to ", diagonals.highest);
    }
    longest = min(matrix[0] + min(diagonals.highest, 0), matrix[1] - max(diagonals.lowest, 0));
    require(graph, min(longest, 0), {cat("diagonal ", diagonals.lowest, " is outside a matrix of "), matrix});
  }

  Dim count() const { return Dim(diagonals.highest) - diagonals.lowest + 1; }
  Shape shape() const { return count() == 1 ? Shape{longest} : Shape{count(), longest}; }

  Value length(Value offset) const {
    const Value rows = dimension(graph, matrix[0]) - at_least_zero(-offset);
    return minimum(rows, dimension(graph, matrix[1]) - at_least_zero(offset));
  }

  /// Where in its row a diagonal starts.
  Value start(Value offset) const {
    const Value room = dimension(graph, longest) - length(offset);
    const Value lower = room * diagonals.lower_at_end;
    return where(less(offset, scalar_like(offset, 0)), lower, room * diagonals.upper_at_end);
  }

  Graph& graph;
  Shape matrix;
  Diagonals diagonals;
  Dim longest;
};

}  // namespace

Value take_diagonals(Value x, const Diagonals& diagonals, Value fill) {
  const Packing packing(x, diagonals);
  const Value offset = diagonals.highest - expand_dims(iota(x.graph(), packing.count()), {1});
  const Value step = iota(x.graph(), packing.longest) - packing.start(offset);
  const Value exists = both(less_equal(scalar_like(step, 0), step), less(step, packing.length(offset)));
  const Value row = step + at_least_zero(-offset);
  const Value place = row * dimension(x.graph(), x.dim(-1) + 1) + offset;
  const Value flat = reshape(x, ending_in(x, 2, {product(packing.matrix)}));
  const Value taken = take(flat, where(exists, place, scalar_like(place, 0)), -1);
  return reshape(where(exists, taken, fill ? fill : scalar_like(x, 0)), ending_in(x, 2, packing.shape()));
}

Value put_diagonals(Value x, Value values, const Diagonals& diagonals) {
  const Packing packing(x, diagonals);
  const Shape expected = ending_in(x, 2, packing.shape());
  values = require_shape(values, expected, {"the diagonals must be ", expected, ", not ", values.shape()});
  const Value offset = offsets_in(x.graph(), packing.matrix);
  const Value row = diagonals.highest - offset;
  const Value chosen = both(less_equal(scalar_like(row, 0), row), less(row, dimension(x.graph(), packing.count())));
  const Value step = coordinate(x.graph(), packing.matrix, 1) - at_least_zero(offset);
  const Value place = row * dimension(x.graph(), packing.longest) + step + packing.start(offset);
  const Value flat = reshape(values, ending_in(x, 2, {product(packing.shape())}));
  return where(chosen, take(flat, where(chosen, place, scalar_like(place, 0)), -1), x);
}

Value diagonal_matrix(Value values) {
  const Value offset = offsets_in(values.graph(), {values.dim(-1), values.dim(-1)});
  return where(equal(offset, scalar_like(offset, 0)), expand_dims(values, {-1}), scalar_like(values, 0));
}

Value identity_matrix(Graph& graph, const Type& type) {
  const Value offset = offsets_in(graph, type.shape);
  return cast(equal(offset, scalar_like(offset, 0)), type.dtype);
}

Value band_part(Value x, Value below, Value above) {
  const auto within = [](Value distance, Value bound) {
    bound = cast(bound, DType::kInt64);
    return map(Function::kOr, {less(bound, scalar_like(bound, 0)), less_equal(distance, bound)});
  };
  const Value offset = offsets_in(x.graph(), matrix_of(x));
  const Value lower = within(-offset, below);
  return where(both(lower, within(offset, above)), x, scalar_like(x, 0));
}

}  // namespace kiln::ops
