// Converters, and parts of them, that several formats have alike.
#pragma once

#include "import/network/call.h"
#include "import/shaping.h"
#include "import/slicing.h"
#include "ops/arithmetic.h"
#include "ops/nonlinearities.h"
#include "ops/ops.h"
#include "ops/rearranging.h"

namespace kiln::network {

inline Value identity(Call& call) { return call.input(0); }

template <Function function>
Value mapped(Call& call) {
  Values operands;
  for (int i = 0; i < info(function).arity; ++i) operands.push_back(call.input(i));
  return ops::map(function, operands);
}

template <Value (*function)(Value)>
Value applied(Call& call) {
  return function(call.input(0));
}

Value fold(Function combiner, const Values& operands);

/// Of any number of inputs.
template <Function combiner>
Value folded(Call& call) {
  return fold(combiner, call.inputs());
}

inline Value squared(Value x) { return x * x; }
inline Value reciprocal(Value x) { return 1.0 / x; }
inline Value inverse_root(Value x) { return 1.0 / ops::sqrt(x); }
inline Value silu(Value x) { return ops::swish(x); }
inline Value relu6(Value x) { return ops::clamp(x, 0, 6); }
inline Value greater(Value a, Value b) { return ops::less(b, a); }
inline Value greater_equal(Value a, Value b) { return ops::less_equal(b, a); }
inline Value not_equal(Value a, Value b) { return ops::map(Function::kNot, {ops::equal(a, b)}); }

/// `factor * x + offset`, without the steps that change nothing.
Value affine(Value x, double factor, double offset);
Value vector_of(Graph& graph, const std::vector<double>& numbers);

/// `x`, which must have that rank.
Value of_rank(Value x, std::int64_t rank);
/// Two axes: those before `axis`, and the rest.
Value as_matrix(Value x, std::int64_t axis);
/// `part`, shaped to broadcast against the axes of `x` from `axis` on.
Value aligned_at(Value part, Value x, std::int64_t axis);

/// Below, a bias may be null. Weights are [outputs, inputs], and the inputs are the last axis of `x`.
Value dense(Value x, Value weights, Value bias);
/// Along axis 1.
Value with_bias(Value x, Value bias);
/// A scale and a bias along axis 1, of which either may be null.
Value scaled(Value x, Value scale, Value bias);

/// With the same padding at both ends.
ops::Sliding padded(const Ints& strides, const Ints& dilations, const Ints& padding);

/// `pooled` is a pool of `x` with `ceil_mode`. Some frameworks count one more window, which starts beyond the image. It
/// gives `empty`.
Value with_late_windows(Value pooled, Value x, const ops::Pooling& pooling, double empty);

/// `x / (bias + alpha * m)^beta`, where `m` is the mean square of `size` neighbours along `axis`.
Value local_response_norm(Value x, std::int64_t axis, std::int64_t size, double alpha, double beta, double bias);

/// `extent` elements along `axis`, which are required to be there.
Value window_of(Value x, std::int64_t axis, const Dim& start, const Dim& extent);

/// Repeats each element of the last two axes.
Value enlarged(Value x, std::int64_t down, std::int64_t across);

}  // namespace kiln::network
