#include "ops/separable.h"

#include <utility>
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/sources.h"

namespace kiln::ops {
namespace {

/// Its axes are the outputs and the inputs of each factor in turn.
Tensor kronecker_power(const Tensor& matrix, std::int64_t count, DType dtype) {
  Ints shape;
  std::vector<double> power{1};
  for (std::int64_t axis = 0; axis < count; ++axis) {
    shape.insert(shape.end(), matrix.shape().begin(), matrix.shape().end());
    for (const double entry : std::exchange(power, {})) {
      for (std::int64_t i = 0; i < matrix.size(); ++i) power.push_back(entry * matrix.float_at(i));
    }
  }
  return Tensor::of_floats(dtype, shape, power);
}

}  // namespace

Value transform_separably(Value x, const Tensor& matrix, std::int64_t count) {
  Einsum spec{letters(0, x.rank()), "", letters(0, x.rank())};
  for (std::int64_t axis = x.rank() - 1 - count; axis < x.rank() - 1; ++axis) {
    spec.result[axis] = letters(axis + count + 1, 1)[0];
    spec.right += {spec.result[axis], spec.left[axis]};
  }
  const Value plain = contract(x, constant(x.graph(), kronecker_power(matrix, count, x.dtype())), spec);
  Attributes attributes = plain->attributes;
  attributes.set("factor", matrix);
  return emit(*plain->op, plain->operands, attributes);
}

}  // namespace kiln::ops
