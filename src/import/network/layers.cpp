#include "import/network/layers.h"

#include "ops/norms.h"

namespace kiln::network {

using namespace ops;

Value fold(Function combiner, const Values& operands) {
  Value total = operands.at(0);
  for (std::size_t i = 1; i < operands.size(); ++i) total = map(combiner, {total, operands[i]});
  return total;
}

Value affine(Value x, double factor, double offset) {
  if (factor != 1) x = x * factor;
  return offset == 0 ? x : x + offset;
}

Value vector_of(Graph& graph, const std::vector<double>& numbers) {
  return constant(graph, Tensor::of_floats(DType::kFloat32, {std::ssize(numbers)}, numbers));
}

Value of_rank(Value x, std::int64_t rank) {
  if (x.rank() != rank) fail("expected a tensor of ", rank, " axes, not ", x.shape());
  return x;
}

Value as_matrix(Value x, std::int64_t axis) {
  if (axis < -x.rank() || axis > x.rank()) fail("cannot divide the axes of ", x.shape(), " at ", axis);
  const auto middle = x.shape().begin() + (axis < 0 ? axis + x.rank() : axis);
  return reshape(x, {product({x.shape().begin(), middle}), product({middle, x.shape().end()})});
}

Value aligned_at(Value part, Value x, std::int64_t axis) {
  if (axis < 0 || axis + part.rank() > x.rank()) fail(part.shape(), " does not fit ", x.shape(), " at axis ", axis);
  Shape shape = part.shape();
  shape.resize(x.rank() - axis, 1);
  return reshape(part, shape);
}

Value dense(Value x, Value weights, Value bias) {
  const Value y = matmul(x, transpose(of_rank(weights, 2), {1, 0}));
  return bias ? y + require_shape(bias, {weights.dim(0)},
                                  {"the bias ", bias.shape(), " does not suit the weights ", weights.shape()})
              : y;
}

Value with_bias(Value x, Value bias) { return bias ? x + per_channel(bias, x) : x; }
Value scaled(Value x, Value scale, Value bias) { return with_bias(scale ? x * per_channel(scale, x) : x, bias); }

Sliding padded(const Ints& strides, const Ints& dilations, const Ints& padding) {
  return {strides, dilations, to_shape(padding), to_shape(padding)};
}

Value with_late_windows(Value pooled, Value x, const Pooling& pooling, double empty) {
  const auto& [strides, dilations, before, after] = pooling.sliding;
  Shape more(x.rank());
  for (std::size_t i = 0; i < strides.size(); ++i)
    more[i + 2] =
        max(ceil_div(x.dim(i + 2) + before[i] + after[i] - pooling.sizes[i], strides[i]) + 1 - pooled.dim(i + 2), 0);
  // With a stride that leaves no gap there is none, which the sizes alone may not show.
  for (std::size_t i = 0; i < strides.size(); ++i) {
    if (provably_at_most(after[i] + strides[i], pooling.sizes[i])) more[i + 2] = 0;
  }
  return more == Shape(x.rank()) ? pooled : pad(pooled, scalar_like(x, empty), Shape(x.rank()), more);
}

Value local_response_norm(Value x, std::int64_t axis, std::int64_t size, double alpha, double beta, double bias) {
  if (size < 1 || size % 2 == 0) fail("the size must be odd and positive, not ", size);
  const Value squares = sum_of_squares_near(x, axis, size / 2, size / 2);
  return x * power(affine(squares, alpha / size, bias), scalar_like(x, -beta));
}

Value window_of(Value x, std::int64_t axis, const Dim& start, const Dim& extent) {
  require(x.graph(), max(max(-start, -extent), max(start + extent - x.dim(axis), 0)),
          {"cannot take ", extent, " elements from ", start, cat(" on along axis ", axis, " of "), x.shape()});
  return slice_axis(x, axis, start, extent);
}

Value enlarged(Value x, std::int64_t down, std::int64_t across) {
  if (down < 1 || across < 1) fail("the scales must be positive, not ", down, " and ", across);
  return repeat(repeat(x, -2, down), -1, across);
}

}  // namespace kiln::network
