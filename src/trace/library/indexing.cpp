// Picking and replacing elements by their places.
#include "import/slicing.h"
#include "ops/lookups.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/positions.h"
#include "ops/requirements.h"
#include "trace/library.h"
#include "trace/operands.h"
#include "trace/sizes.h"
#include "trace/subscripts.h"

namespace kiln::trace {
namespace {

using namespace ops;
using enum Function;
using Combining = std::optional<std::string>;

std::optional<Function> combiner_named(const Combining& name) {
  if (!name) return std::nullopt;
  return option<Function>("combine", *name, {{"add", kAdd}, {"multiply", kMul}, {"min", kMin}, {"max", kMax}});
}

Value updated_at(Draft& draft, Value x, const Argument& index, const Operand& values, const Combining& combine) {
  Promotion promotion;
  promotion.meet(values);
  if (combine && is_float(promotion.result()) && !is_float(x.dtype())) fail("floats cannot be combined into integers");
  return with_subscript(draft, x, index, as_tensor(draft, values, x.dtype()), combiner_named(combine));
}

Value strided_set(Draft& draft, Value x, const Operand& values, const Shape& begin, const Shape& end,
                  const std::optional<Ints>& strides) {
  if (end.size() != begin.size() || (strides && strides->size() != begin.size())) {
    fail("begin, end and strides must have one length");
  }
  Group index{Group::Kind::kTuple};
  for (std::size_t axis = 0; axis < begin.size(); ++axis) {
    const Arguments ends{
        dimension(draft.graph(), begin[axis]), dimension(draft.graph(), end[axis]), {strides ? strides->at(axis) : 1}};
    index.items.emplace_back(Group{Group::Kind::kSlice, ends});
  }
  return updated_at(draft, x, {index}, values, std::nullopt);
}

Value scattered(Draft& draft, Value x, Value indices, const Operand& values, const Combining& combine) {
  return updated_at(draft, x, tuple_of(tuple_indices(x, indices)), values, combine);
}

Value rows_of(Value table, Value indices) {
  expect_rank(table, 1);
  if (!is_integer(indices.dtype())) fail("indices must be integers");
  require_within(cast(indices, DType::kInt64), 0, table.dim(0) - 1, "index");
  return gather(table, {indices});
}

Value places_of(Value x) {
  expect_rank(x, 1);
  return nonzero(x);
}

Values unravelled(Draft& draft, Value positions, const Shape& shape) {
  if (!is_integer(positions.dtype())) fail("indices must be integers");
  const Value extents = dimensions(draft.graph(), checked_extents(draft, shape));
  return unstack_along(unravel_positions(cast(positions, DType::kInt64), extents), 0, std::ssize(shape));
}

}  // namespace

Section indexing_section() {
  return {"Indexing",
          "These add to `x[index]` and `x.at[index]`. A negative index counts from the end, and one out of range is an "
          "error.",
          {
              {"_index(x, index)", "", subscript},
              {"_update(x, index, values, combine)", "", updated_at},
              {"take(x, indices, axis=None)", "The slices at `indices` along an axis, or those of all the elements.",
               [](Value x, Value indices, std::optional<std::int64_t> axis) {
                 return take(axis ? x : flattened(x), indices, axis.value_or(0));
               }},
              {"take_along_axis(x, indices, axis=-1)",
               "Picks along `axis`, with other indices at each place of the others.", take_along_broadcasting},
              {"embedding(table, indices)", "The rows of `table` at `indices`. Here a negative index is an error.",
               rows_of},
              {"gather_nd(x, indices, batch_dims=0)",
               "The slices whose leading coordinates are in the last axis of `indices`. The first `batch_dims` axes of "
               "both "
               "go together.",
               [](Value x, Value indices, std::int64_t batch) { return gather(x, tuple_indices(x, indices, batch)); }},
              {"scatter_nd(x, indices, values, combine=None)",
               "`x` with `values` where `gather_nd` would read. The last of several stays, unless `combine` is 'add', "
               "'multiply', 'min' or 'max'.",
               scattered},
              {"strided_set(x, values, begin, end, strides=None)",
               "`x` with `values` in the slice `begin:end:strides` of each leading axis.", strided_set},
              {"nonzero(x)", "The int64 places of the elements that are not zero: a vector for each axis.",
               [](Value x) { return unstack_along(places_of(x), 0, x.rank()); }},
              {"argwhere(x)", "The same places, as a row for each element.",
               [](Value x) { return transpose(places_of(x), {1, 0}); }},
              {"unravel_index(indices, shape)",
               "The int64 coordinates of row-major positions in `shape`: one for each axis.", unravelled},
              {"invert_permutation(x)",
               "The vector `y` for which `y[x[i]]` is `i`. What is no permutation is an error.", inverted_permutation},
          }};
}

}  // namespace kiln::trace
