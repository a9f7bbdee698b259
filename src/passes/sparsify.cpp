#include "passes/sparsify.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ir/estimates.h"
#include "ops/ops.h"
#include "ops/sparse_product.h"
#include "passes/axes.h"
#include "passes/channels_last.h"
#include "passes/common_subexpressions.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "passes/sampling.h"
#include "passes/simplify.h"
#include "passes/summed_axis.h"
#include "reference/interpreter.h"
#include "support/text.h"

namespace kiln::passes {
namespace {

using namespace ops;

/// With fewer zeros no estimate wins, so the weight is not read.
constexpr double kLeastZeros = 0.5;
/// A dense product does two multiply-adds of vectors in a cycle, if its weights come fast enough.
constexpr double kDenseVectorCycles = 0.5;
constexpr double kWeightBytesPerCycle = 8;
/// What Winograd's method saves on a convolution.
constexpr double kWindowDiscount = 2.5;
/// A sparse product loads a vector for each multiply-add, from the second level of the cache.
constexpr double kTableBytesPerCycle = 36;
constexpr double kLeastCyclesPerVector = 1.4;
constexpr double kLeastCyclesPerEntry = 4;
/// For the end of a row, which the CPU does not foresee.
constexpr double kRowCycles = 30;
/// For each element that is transposed, on the way in or out.
constexpr double kTransposeCycles = 0.7;
/// The estimates are rough, and no density may be slower than dense.
constexpr double kMargin = 0.85;

SparseRows compress(Graph& graph, const Tensor& matrix) {
  std::vector<double> values;
  Ints positions;
  Ints offsets{0};
  const std::byte* element = matrix.bytes().data();
  for (std::int64_t row = 0; row < matrix.shape()[0]; ++row) {
    for (std::int64_t column = 0; column < matrix.shape()[1]; ++column, element += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, element, sizeof value);
      if (value == 0) continue;
      values.push_back(value);
      positions.push_back(column);
    }
    offsets.push_back(std::ssize(values));
  }
  const DType position_type = matrix.shape()[1] <= UINT16_MAX ? DType::kUint16 : DType::kInt64;
  return {constant(graph, Tensor::of_floats(DType::kFloat32, {std::ssize(values), 1, 1}, values)),
          constant(graph, Tensor::of_integers(position_type, {std::ssize(values)}, positions)),
          constant(graph, Tensor::of_integers(DType::kInt64, {std::ssize(offsets)}, offsets))};
}

/// The time of the sparse product over that of the dense one, for `m` rows of `k`.
double time_ratio(double m, double k, const SparseRows& matrix, double panel, bool has_window, const Target& target) {
  const double n = typical(matrix.offsets.dim(0) - 1);
  const double arithmetic = m * n * k * sizeof(float) / target.vector_bytes * kDenseVectorCycles;
  const double dense =
      std::max(arithmetic / (has_window ? kWindowDiscount : 1), n * k * sizeof(float) / kWeightBytesPerCycle);
  const double bytes = panel * sizeof(float);
  const double entry = std::max(
      {bytes / kTableBytesPerCycle, bytes / target.vector_bytes * kLeastCyclesPerVector, kLeastCyclesPerEntry});
  const double rows = typical(matrix.positions.dim(0)) * entry + n * kRowCycles;
  return (std::ceil(m / panel) * rows + m * (k + n) * kTransposeCycles) / dense;
}

/// `x` is [m, k]. If m is open, its least must not lose either.
bool is_faster(Value x, const SparseRows& matrix, double panel, bool has_window, const Target& target) {
  const auto ratio = [&](double m) {
    return time_ratio(m, typical(x.dim(1)), matrix, std::min(m, panel), has_window, target);
  };
  return ratio(typical(x.dim(0))) < kMargin && ratio(least(x.dim(0))) < 1;
}

/// `x` as a matrix, whose rows have the letters `rows`.
Value as_matrix(Value x, const std::string& labels, const std::string& rows, const std::string& columns) {
  x = transpose(x, permutation_between(labels, rows + columns));
  const auto middle = x.shape().begin() + std::ssize(rows);
  return reshape(x, {product({x.shape().begin(), middle}), product({middle, x.shape().end()})});
}

Value sparse(const Node& node, Values operands, Weights& weights, const Target& target) {
  Einsum spec = Einsum::of(node);
  if (weights.contains(operands[0])) {
    std::swap(operands[0], operands[1]);
    std::swap(spec.left, spec.right);
  }
  const Value weight = operands[1];
  if (weights.contains(operands[0]) || !weights.contains(weight) || is_small(weight.shape()) || !is_plain(spec))
    return {};
  std::string rows;
  std::string columns;
  for (const char label : spec.result) {
    if (spec.left.find(label) != std::string::npos) rows += label;
    if (spec.right.find(label) != std::string::npos) columns += label;
  }
  if (rows.size() + columns.size() != spec.result.size()) return {};
  if (sampled_share(weight, [](double value) { return value == 0; }) < kLeastZeros) return {};

  // The channels of a window go last, as they lie.
  std::string reduced = spec.reduced();
  const std::size_t image_rank = (operands[0]->is(Primitive::kWindow) ? operands[0]->operands[0] : operands[0]).rank();
  std::ranges::sort(reduced, {},
                    [&](char label) { return std::pair(spec.left.find(label) < image_rank, spec.left.find(label)); });
  const Value x = as_matrix(operands[0], spec.left, rows, reduced);
  const SparseRows matrix = compress(x.graph(), evaluate(as_matrix(weight, spec.right, columns, reduced)));
  const std::int64_t panel = sparse_panel(x, target.level2_bytes / 2);
  const bool has_window =
      typical(product(operands[0].shape())) > 2 * typical(product(behind_views(operands[0]).shape()));
  if (!is_faster(x, matrix, panel, has_window, target)) return {};
  if (target.advisor && target.advisor({cat("zeros of ", known_sizes(x.shape()), " with ", known_sizes(weight.shape())),
                                        {"sparse", "dense"},
                                        node.origins}) != 0)
    return {};

  const Value y = times_sparse(x, matrix, panel, true);
  const Ints order = permutation_between(spec.result, rows + columns);
  return transpose(reshape(y, permuted(node.types[0].shape, order)), inverse_permutation(order));
}

}  // namespace

Graph sparsify(const Graph& graph, const Target& target) {
  Weights weights;
  bool changed = false;
  const auto pass = [&](const Graph& region) { return sparsify(region, target); };
  Graph result = rewrite(graph, pass, [&](Rewriter& rewriter, const Node& node) {
    const Values operands = rewriter.operands(node);
    const auto is_single = [](Value x) { return x.dtype() == DType::kFloat32; };
    const bool may_apply =
        node.is(Primitive::kContract) && is_single(node.result()) && std::ranges::all_of(operands, is_single);
    const Value y = may_apply ? sparse(node, operands, weights, target) : Value();
    changed = changed || y;
    return y ? Values{y} : rewriter.copy(node).results();
  });
  return changed ? merge_common_subexpressions(simplify(channels_last(simplify(result)))) : pruned(std::move(result));
}

}  // namespace kiln::passes
