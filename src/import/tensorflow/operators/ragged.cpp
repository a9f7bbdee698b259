// Ragged tensors: flat values, and for each ragged axis the "splits", where each row starts and the last one ends.
#include <algorithm>

#include "import/slicing.h"
#include "import/tensorflow/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/segments.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

/// How the items of one axis fall into rows, in int64.
struct Rows {
  Value splits;
  /// For each item, its row.
  Value owners;

  Dim count() const { return splits.dim(0) - 1; }
  Value lengths() const { return slice_axis(splits, 0, 1, count()) - slice_axis(splits, 0, 0, count()); }
  /// For each item, its place in its row.
  Value places() const { return iota(owners.graph(), owners.dim(0)) - gather(splits, {owners}); }
};

Value splits_of(Value lengths) { return cumulative(kAdd, pad(lengths, scalar_like(lengths, 0), {1}, {0}), 0); }

Rows rows_from_splits(Call& call, Value splits) {
  expect_rank(splits, 1);
  splits = cast(splits, DType::kInt64);
  const Dim items = call.evaluator().extents(select_along(splits, 0, -1))[0];
  const Value ends = slice_axis(splits, 0, 1, splits.dim(0) - 1);
  return {splits, slice_axis(cumulative(kAdd, segment_sizes(ends, ends, items + 1), 0), 0, 0, items)};
}

Rows rows_from_owners(Value owners, const Dim& count) {
  expect_rank(owners, 1);
  owners = cast(owners, DType::kInt64);
  return {splits_of(segment_sizes(owners, owners, count)), owners};
}

Values ragged_ranges(Call& call) {
  const Values given{flattened(call.input(0)), flattened(call.input(1)), flattened(call.input(2))};
  const Value span = given[1] - given[0];
  const Value counts = cast(-floor_divide(-span, given[2]), DType::kInt64);
  const Rows rows = rows_from_splits(call, splits_of(maximum(counts, scalar_like(counts, 0))));
  const auto of_row = [&](Value x) { return gather(broadcast_to(x, counts.shape()), {rows.owners}); };
  return {cast(rows.splits, call.dtype("Tsplits", DType::kInt64)),
          of_row(given[0]) + cast(rows.places(), span.dtype()) * of_row(given[2])};
}

Values gather_ragged(Call& call) {
  call.ignore({"OUTPUT_RAGGED_RANK", "Tvalues"});
  const std::size_t depth = output_count(call, "PARAMS_RAGGED_RANK");
  const Value indices = call.input(depth + 1);
  Values results;
  Dim count = 1;
  for (std::int64_t axis = 1; axis < indices.rank(); ++axis) {
    count = count * indices.dim(axis - 1);
    results.push_back(iota(call.graph(), count + 1) * dimension(call.graph(), indices.dim(axis)));
  }
  Value picked = cast(flattened(indices), DType::kInt64);
  for (std::size_t level = 0; level < depth; ++level) {
    const Value splits = cast(call.input(level), DType::kInt64);
    const Value starts = gather(splits, {picked});
    const Rows rows = rows_from_splits(call, splits_of(gather(splits, {picked + 1}) - starts));
    results.push_back(rows.splits);
    picked = gather(starts, {rows.owners}) + rows.places();
  }
  for (Value& splits : results) splits = cast(splits, call.dtype("Tsplits", DType::kInt64));
  results.push_back(gather(call.input(depth), {picked}));
  return results;
}

/// From the outermost ragged axis. They follow the first three inputs.
std::vector<Rows> row_partitions(Call& call) {
  std::vector<Rows> levels;
  std::optional<Dim> count;
  std::size_t position = 3;
  for (const std::string& form : call.texts("row_partition_types")) {
    const Value given = call.input(position++);
    if (form == "FIRST_DIM_SIZE" && !count) {
      count = extent_from(call, position - 1);
      continue;
    }
    if (form != "ROW_SPLITS" && (form != "VALUE_ROWIDS" || !count)) fail("its rows cannot be given by ", quote(form));
    levels.push_back(form == "ROW_SPLITS" ? rows_from_splits(call, given) : rows_from_owners(given, *count));
    count = levels.back().owners.dim(0);
  }
  if (levels.empty()) fail("it has no ragged axis");
  return levels;
}

/// Each axis has the extent that the first input asks for or, where that is negative, just enough.
Value ragged_to_dense(Call& call) {
  call.ignore("num_row_partition_tensors");
  Graph& graph = call.graph();
  const Value wanted = cast(call.input(0), DType::kInt64);
  const Value values = call.input(1);
  if (values.rank() == 0) fail("its values have no axis");
  Shape shape;
  const auto add_axis = [&](Value enough) {
    const Value asked = wanted.rank() == 0 ? wanted : select_along(wanted, 0, std::ssize(shape));
    shape.push_back(call.evaluator().extents(where(is_negative(asked), enough, asked))[0]);
  };
  const std::vector<Rows> levels = row_partitions(call);
  add_axis(dimension(graph, levels[0].count()));
  Values coordinates{iota(graph, levels[0].count())};
  for (const Rows& rows : levels) {
    add_axis(maximum(reduce(kMax, rows.lengths(), {0}), scalar_like(wanted, 0)));
    for (Value& outer : coordinates) outer = gather(outer, {rows.owners});
    coordinates.push_back(rows.places());
  }
  for (std::int64_t axis = 1; axis < values.rank(); ++axis) add_axis(dimension(graph, values.dim(axis)));

  // What does not fit goes into one more place along its axis, which is then cut off.
  Shape roomy = shape;
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    coordinates[axis] = minimum(coordinates[axis], dimension(graph, shape[axis]));
    roomy[axis] = shape[axis] + 1;
  }
  Shape pieces = values.shape();
  pieces[0] = coordinates[0].dim(0);
  std::copy(shape.begin() + coordinates.size(), shape.end(), pieces.begin() + 1);
  const Value updates = require_shape(values, pieces, {"values of ", values.shape(), " cannot be padded to ", pieces});
  const Value dense = scatter(broadcast_to(call.input(2), roomy), updates, coordinates);
  return slice(dense, Shape(shape.size(), 0), Ints(shape.size(), 1), shape);
}

}  // namespace

Operators ragged_operators() {
  return {
      {"RaggedGather", gather_ragged},
      {"RaggedRange", ragged_ranges},
      {"RaggedTensorToTensor", ragged_to_dense},
  };
}

}  // namespace kiln::tensorflow
