#include "ops/ngrams.h"

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/views.h"

namespace kiln::ops {

Value count_ngrams(Value tokens, Value grams, std::int64_t most_skipped) {
  Graph& graph = tokens.graph();
  const Dim& rows = tokens.dim(0);
  const Dim& length = tokens.dim(1);
  const Dim size = grams.dim(1);
  const Dim spacings = size == 1 ? 1 : min(length, most_skipped) + 1;

  // Every run, as [spacing, start, token]. One that goes past the end counts for nothing.
  const Shape runs{spacings, length, size};
  const Value reach = (coordinate(graph, runs, 0) + 1) * coordinate(graph, runs, 2);
  const Value places = coordinate(graph, runs, 1) + reach;
  const Value last = dimension(graph, length - 1);
  const Value fits = less_equal(squeeze(slice_axis(places, 2, size - 1, 1), {2}), last);
  const Value found = reshape(take(tokens, minimum(places, last), 1), {rows * spacings * length, size});

  // Sorting the runs among the grams gives equal ones one number. Each number of a gram then has a column.
  const Dim count = grams.dim(0);
  const Value numbers = unique(concat({grams, found}, 0))[2];
  const Value of_grams = slice_axis(numbers, 0, 0, count);
  const Value spare = broadcast_to(dimension(graph, count), numbers.shape());
  const Value column_of = scatter(spare, iota(graph, count), {of_grams});
  const Shape shape{rows, spacings, length};
  const Value columns = gather(column_of, {reshape(slice_axis(numbers, 0, count, product(shape)), shape)});
  const Value totals =
      scatter(full(graph, {DType::kInt64, {rows, count + 1}}, 0), broadcast_to(cast(fits, DType::kInt64), shape),
              {coordinate(graph, shape, 0), columns}, Function::kAdd);
  return take(totals, gather(column_of, {of_grams}), 1);
}

}  // namespace kiln::ops
