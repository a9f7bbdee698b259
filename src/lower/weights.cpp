#include "lower/weights.h"

#include "ops/joining.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "target/target.h"

namespace kiln::lower {
namespace {

Dim position_along(const Ints& axes, const Index& index, const Shape& shape) {
  return flatten(ops::permuted(index, axes), ops::permuted(shape, axes));
}

}  // namespace

Dim Packing::strip_size(const Shape& shape) const {
  return product(ops::permuted(shape, depth_axes)) * width * product(ops::permuted(shape, word_axes));
}

Dim Packing::size(const Shape& shape) const {
  return product(ops::permuted(shape, batch_axes)) * ceil_div(shape[column_axis], width) * strip_size(shape);
}

Dim Packing::offset_of(const Index& index, const Shape& shape) const {
  const Dim& column = index[column_axis];
  const Dim strip =
      position_along(batch_axes, index, shape) * ceil_div(shape[column_axis], width) + floor_div(column, width);
  const Dim lane = position_along(depth_axes, index, shape) * width + mod(column, width);
  return strip * strip_size(shape) + lane * product(ops::permuted(shape, word_axes)) +
         position_along(word_axes, index, shape);
}

Value Packing::apply(Value x) const {
  const Dim batch = product(ops::permuted(x.shape(), batch_axes));
  const Dim depth = product(ops::permuted(x.shape(), depth_axes));
  const Dim columns = x.dim(column_axis);
  const Dim strips = ceil_div(columns, width);

  Ints order = batch_axes;
  order.insert(order.end(), depth_axes.begin(), depth_axes.end());
  order.push_back(column_axis);
  order.insert(order.end(), word_axes.begin(), word_axes.end());
  const Dim word = product(ops::permuted(x.shape(), word_axes));
  x = ops::reshape(ops::transpose(x, order), {batch, depth, columns * word});
  x = ops::pad(x, ops::scalar_like(x, 0), {0, 0, 0}, {0, 0, (strips * width - columns) * word});
  return ops::transpose(ops::reshape(x, {batch, depth, strips, width * word}), {0, 2, 1, 3});
}

const Weight& WeightTable::find(Value source, const std::optional<Packing>& packing) {
  const auto [entry, is_new] = known_.try_emplace({&source.node(), packing}, weights_.size());
  if (is_new) {
    const auto layout = std::make_shared<Graph>();
    const Value given = layout->add_input("source", source.type());
    const Value stored = packing ? packing->apply(given) : given;
    layout->add_output("stored", stored);
    const std::int64_t end = weights_.empty() ? 0 : weights_.back().offset + weights_.back().bytes;
    weights_.push_back({source, layout, (end + kCacheLine - 1) / kCacheLine * kCacheLine,
                        product(stored.shape()).value() * size_of(stored.dtype())});
  }
  return weights_[entry->second];
}

}  // namespace kiln::lower
