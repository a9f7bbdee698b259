// Operators whose indices are data.
#include "import/onnx/operators/operators.h"
#include "ops/scatter_mean.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Value gather_along(Call& call) {
  const Value x = call.input(0);
  const Value indices = call.input(1);
  const std::int64_t axis = normalize_axis(call.integer("axis", 0), x.rank());
  const auto known = indices.rank() == 0 ? call.evaluator().known_dims(indices) : std::nullopt;
  if (!known) return take(x, indices, axis);
  // One known index selects a view.
  const Dim& index = known->front();
  const Dim position = index + is_less(index, 0) * x.dim(axis);
  require(call.graph(), is_less(position, 0) + 1 - is_less(position, x.dim(axis)),
          {"the index ", index, cat(" is out of range for axis ", axis, " of "), x.shape()});
  return squeeze(slice_axis(x, axis, position, 1), {axis});
}

/// An index for each axis of `x`: `indices` along the attribute's axis, and each element's own place along the others.
Values element_indices(Call& call, Value x, Value indices) {
  if (indices.rank() != x.rank()) fail("the indices ", indices.shape(), " must have the rank of ", x.shape());
  const std::int64_t chosen = normalize_axis(call.integer("axis", 0), x.rank());
  Values all;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    all.push_back(axis == chosen ? indices : coordinate(call.graph(), indices.shape(), axis));
  }
  return all;
}

/// An index for each leading axis of `table`: first the place in the batch, then the last axis of `indices`, unpacked.
Values tuple_indices(Value table, Value indices, std::int64_t batch_rank) {
  expect_rank(indices, 1);
  const Shape outer(indices.shape().begin(), indices.shape().end() - 1);
  if (batch_rank < 0 || batch_rank > outer.size()) fail(indices.shape(), " has no ", batch_rank, " batch axes");
  if (indices.dim(-1).value() > table.rank() - batch_rank)
    fail("cannot index ", table.shape(), " by ", indices.shape());
  Values all;
  for (std::int64_t axis = 0; axis < batch_rank; ++axis) all.push_back(coordinate(indices.graph(), outer, axis));
  for (std::int64_t i = 0; i < indices.dim(-1).value(); ++i)
    all.push_back(squeeze(slice_axis(indices, -1, i, 1), {-1}));
  return all;
}

std::optional<Function> combiner(Call& call) {
  using enum Function;
  return call.choice<std::optional<Function>>(
      "reduction", {{"none", std::nullopt}, {"add", kAdd}, {"mul", kMul}, {"min", kMin}, {"max", kMax}});
}

Value scatter_at(Call& call, const Values& indices) {
  if (call.text("reduction", "none") == "mean") return scatter_mean(call.input(0), call.input(2), indices);
  return scatter(call.input(0), call.input(2), indices, combiner(call));
}

Value gather_elements(Call& call) { return gather(call.input(0), element_indices(call, call.input(0), call.input(1))); }
Value gather_tuples(Call& call) {
  return gather(call.input(0), tuple_indices(call.input(0), call.input(1), call.integer("batch_dims", 0)));
}

Value scatter_elements(Call& call) { return scatter_at(call, element_indices(call, call.input(0), call.input(1))); }

Value scatter_tuples(Call& call) { return scatter_at(call, tuple_indices(call.input(0), call.input(1), 0)); }

Value flattened(Value x) { return reshape(x, {product(x.shape())}); }

Value compress(Call& call) {
  const Value x = call.has("axis") ? call.input(0) : flattened(call.input(0));
  return take(x, compact(call.input(1)), call.integer("axis", 0));
}

Value nonzero(Call& call) {
  const Value x = call.input(0);
  const Value positions = expand_dims(compact(cast(flattened(x), DType::kBool)), {0});
  const Value strides = expand_dims(dimensions(call.graph(), dense_strides(x.shape())), {1});
  const Value extents = expand_dims(dimensions(call.graph(), x.shape()), {1});
  return map(Function::kRem, {positions / strides, extents});
}

}  // namespace

Operators indexing_operators() {
  return {
      {"Compress", compress},
      {"Gather", gather_along},
      {"GatherElements", gather_elements},
      {"GatherND", gather_tuples},
      {"NonZero", nonzero},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_tuples},
  };
}

}  // namespace kiln::onnx
