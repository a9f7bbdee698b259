// Reading and writing elements that tensors of indices or masks pick.
#include <algorithm>
#include "import/pytorch/operators/operators.h"
#include "ops/gradients.h"
#include "ops/lookups.h"
#include "ops/ordering.h"
#include "ops/requirements.h"
#include "ops/segments.h"
#include "ops/sorting.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

/// NumPy's advanced indexing, as a gather from the leading axes of a transpose.
struct Picking {
  Picking(Value x, const Values& given) {
    std::int64_t axis = 0;
    for (const Value& index : given) {
      if (!index) {
        ++axis;
      } else if (index.dtype() == DType::kBool || index.dtype() == DType::kUint8) {
        add_mask(x, index, axis);
      } else {
        order.push_back(axis++);
        indices.push_back(index);
      }
    }
    if (order.empty() || axis > x.rank()) fail("cannot index ", axis, " axes of ", x.shape());
    // The axes of the indices take the place of those that they pick from, if those are neighbours, or else go first.
    place = order.back() - order.front() + 1 == order.size() ? order.front() : 0;
    std::ranges::set_difference(axes_between(0, x.rank()), Ints(order), std::back_inserter(order));
  }

  void add_mask(Value x, Value mask, std::int64_t& axis) {
    if (mask.rank() == 0) unsupported("a mask of rank 0 is not supported");
    const Value places = nonzero(mask);
    for (std::int64_t own = 0; own < mask.rank(); ++own) {
      require(x.graph(), mask.dim(own) - x.dim(axis), {"the mask ", mask.shape(), " does not suit ", x.shape()});
      order.push_back(axis++);
      indices.push_back(squeeze(slice_axis(places, 0, own, 1), {0}));
    }
  }

  /// From the axes that the gather gives to those that NumPy does.
  Ints arrangement(Value gathered) const {
    Ints axes = axes_between(0, gathered.rank());
    const std::int64_t rank = gathered.rank() - std::ssize(order) + std::ssize(indices);
    std::rotate(axes.begin(), axes.begin() + rank, axes.begin() + rank + place);
    return axes;
  }

  Ints order;
  Values indices;
  std::int64_t place;
};

Value indexed(Call& call) {
  const Picking picking(call.self(), call.optional_tensors("indices"));
  const Value gathered = gather(transpose(call.self(), picking.order), picking.indices);
  return transpose(gathered, picking.arrangement(gathered));
}

Value index_put(Call& call) {
  call.ignore("unsafe");
  const Value x = call.operand();
  const Values indices = call.optional_tensors("indices");
  Value values = call.operand("values");
  const bool accumulates = call.flag("accumulate");
  if (indices.size() == 1 && indices[0] && indices[0].dtype() == DType::kBool && product(values.shape()) == 1) {
    // One value through one mask needs no list of places.
    expect_rank(x, indices[0].rank());
    const Value mask = broadcast_to(expand_dims(indices[0], axes_between(indices[0].rank(), x.rank())), x.shape());
    return where(mask, accumulates ? x + as_scalar(values) : as_scalar(values), x);
  }
  const Picking picking(x, indices);
  const Value table = transpose(x, picking.order);
  const Value gathered = gather(table, picking.indices);
  const Ints arrangement = picking.arrangement(gathered);
  if (values.rank() > gathered.rank()) values = squeeze(values, axes_between(0, values.rank() - gathered.rank()));
  values = transpose(broadcast_to(values, permuted(gathered.shape(), arrangement)), inverse_permutation(arrangement));
  const auto combiner = accumulates ? std::optional(Function::kAdd) : std::nullopt;
  return transpose(scatter(table, values, picking.indices, combiner), inverse_permutation(picking.order));
}

Value gathered_elements(Call& call) {
  call.ignore("sparse_grad");
  return take_along(call.self(), call.tensor("index"), call.integer("dim"));
}

Value taken_along(Call& call) {
  const Value x = call.self();
  const Value indices = call.tensor("indices");
  if (!call.has("dim")) return gather(flattened(x), {flattened(indices)});
  return take_along_broadcasting(x, indices, call.integer("dim"));
}

Value masked_elements(Call& call) { return take_masked(call.self(), call.tensor("mask")); }

Value rows_of_table(Call& call, Value table, Value indices) {
  const Value rows = gather(table, {indices});
  if (!call.flag("scale_grad_by_freq")) return rows;
  const Value none = full(call.graph(), {DType::kFloat32, {table.dim(0)}}, 0);
  const Value uses =
      scatter(none, full(call.graph(), {DType::kFloat32, indices.shape()}, 1), {indices}, Function::kAdd);
  return scale_gradient(rows, expand_dims(1.0 / gather(uses, {indices}), {-1}));
}

Value embedded(Call& call) {
  call.ignore("sparse");
  const Value indices = call.tensor_as("indices", DType::kInt64);
  const Value rows = rows_of_table(call, call.tensor("weight"), indices);
  const Dim padding = call.offset("padding_idx", -1);
  if (padding == -1) return rows;
  // The row for padding is not trained.
  const Value is_padding = equal(indices, dimension(call.graph(), padding));
  return scale_gradient(rows, expand_dims(map(Function::kNot, {is_padding}), {-1}));
}

Value embedded_bags(Call& call) {
  enum Mode { kSum, kMean, kMax };
  call.ignore("sparse");
  const Value indices = call.tensor_as("indices", DType::kInt64);
  const Value offsets = call.tensor_as("offsets", DType::kInt64);
  const Dim count = offsets.dim(0) - call.flag("include_last_offset");
  Value bags = search_sorted(slice_axis(offsets, 0, 0, count), iota(call.graph(), indices.dim(0)), true) - 1;
  // Only the public operator counts from the end. For the others -1 means none.
  const bool wraps = call.statement().family == "embedding_bag" && call.integer("padding_idx", 0) < 0;
  const Dim padding = call.offset("padding_idx", -1) + (wraps ? call.tensor("weight").dim(0) : Dim(0));
  bags = where(equal(indices, dimension(call.graph(), padding)), scalar_like(bags, -1), bags);
  Value rows = rows_of_table(call, call.operand("weight"), indices);
  if (call.has("per_sample_weights")) rows = rows * expand_dims(call.operand("per_sample_weights"), {1});
  const std::int64_t mode = call.integer("mode", kSum);
  const Value total = reduce_segments(mode == kMax ? Function::kMax : Function::kAdd, rows, bags, count);
  if (mode == kSum) return total;
  const Value sizes = segment_sizes(rows, bags, count);
  return where(equal(sizes, scalar_like(sizes, 0)), sizes, mode == kMean ? total / sizes : total);
}

Value one_hot_rows(Call& call) {
  const Value x = call.self();
  const Dim given = call.size("num_classes", -1);
  const Dim depth = given == -1 ? bind(segment_count(x), "classes") : given;
  require_within(x, 0, depth - 1, "class");
  return one_hot(x, depth, -1);
}

}  // namespace

Operators indexing_operators() {
  return {
      {"_embedding_bag", embedded_bags},
      {"_embedding_bag_forward_only", embedded_bags},
      {"_unsafe_index", indexed},
      {"_unsafe_index_put", index_put},
      {"embedding", embedded},
      {"embedding_bag", embedded_bags},
      {"gather", gathered_elements},
      {"index", indexed},
      {"index_put", index_put},
      {"index_select",
       [](Call& call) { return take(call.self(), flattened(call.tensor("index")), call.integer("dim")); }},
      {"masked_select", masked_elements},
      {"one_hot", one_hot_rows},
      {"take", [](Call& call) { return gather(flattened(call.self()), {call.tensor("index")}); }},
      {"take_along_dim", taken_along},
  };
}

}  // namespace kiln::pytorch
