#include "passes/pack_operands.h"

#include <algorithm>
#include <set>

#include "ir/estimates.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/separable.h"
#include "ops/stored.h"
#include "passes/axes.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

using namespace ops;

/// A copy costs about as much as two rows do.
constexpr double kLeastRows = 48;
/// With no more vectors than a tile has, the rows of an operand are one stream already.
constexpr double kVectorsOfTile = 4;

bool are_distinct(const std::string& labels) { return std::set(labels.begin(), labels.end()).size() == labels.size(); }

bool has_window(Value x) { return x->is(Primitive::kWindow) || (x->op->is_view() && has_window(x->operands[0])); }

/// The size of `x` along those of its `labels` that `others` has, or if not `shared` lacks.
Dim size_along(Value x, const std::string& labels, const std::string& others, bool shared) {
  Dim size = 1;
  for (std::size_t axis = 0; axis < labels.size(); ++axis)
    size = size * (has_label(others, labels[axis]) == shared ? x.dim(axis) : 1);
  return size;
}

Value with_packed_panel(const Node& node, Values operands, Weights& weights, const Target& target) {
  Einsum spec = Einsum::of(node);
  if (spec.result.empty() || has_label(spec.left, spec.result.back()) == has_label(spec.right, spec.result.back()))
    return {};
  if (has_label(spec.left, spec.result.back())) {
    std::swap(operands[0], operands[1]);
    std::swap(spec.left, spec.right);
  }
  const auto [data, panel] = std::tie(operands[0], operands[1]);
  if (weights.contains(panel) || !are_distinct(spec.left) || !are_distinct(spec.right)) return {};
  const Dim columns = node.types[0].shape.back();
  const Dim rows = size_along(data, spec.left, spec.right, false);
  const Dim depth = size_along(panel, spec.right, spec.result, false);
  // Where both vary, this is attention, and the panel perhaps a cache.
  if (!columns.is_constant() || (!rows.is_constant() && !depth.is_constant()) || modest(rows) < kLeastRows) return {};
  const double row_bytes = typical(columns) * size_of(panel.dtype());
  const bool is_strided = row_bytes > kVectorsOfTile * target.vector_bytes || panel->is(Primitive::kTranspose);
  if (!is_strided || row_bytes < target.vector_bytes || typical(depth) * row_bytes <= target.level1_bytes) return {};

  panel = packed(panel);
  // A tile reads a few elements of each line of such an operand, unless it is a window, whose neighbours read the rest.
  if (!spec.left.empty() && has_label(spec.result, spec.left.back()) && !has_window(data) && !weights.contains(data)) {
    const std::string given = spec.left;
    std::ranges::sort(spec.left, {},
                      [&](char label) { return std::pair(!has_label(spec.result, label), given.find(label)); });
    data = transposed(data, permutation_between(given, spec.left));
  }
  return contract(data, panel, spec);
}

}  // namespace

Graph pack_operands(const Graph& graph, const Target& target) {
  Weights weights;
  const auto pass = [&](const Graph& region) { return pack_operands(region, target); };
  return pruned(rewrite(graph, pass, [&](Rewriter& rewriter, const Node& node) {
    const bool may_apply = node.is(Primitive::kContract) && node.types[0].dtype == DType::kFloat32 &&
                           !node.attributes.has("to") && !is_separable(node);
    const Value result = may_apply ? with_packed_panel(node, rewriter.operands(node), weights, target) : Value();
    return result ? Values{result} : rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
