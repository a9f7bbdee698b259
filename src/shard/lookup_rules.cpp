#include <algorithm>

#include "ops/row_updates.h"
#include "passes/queries.h"
#include "reference/interpreter.h"
#include "shard/lookups.h"
#include "support/error.h"

namespace kiln::shard {
namespace {

using enum Factor::Kind;

/// The most constant indices that are read, to see which rows they span.
constexpr std::int64_t kMostPositions = 1 << 14;

/// Indices that vary along one axis alone.
struct Line {
  int axis;
  /// The variable for that axis, and the row-major position in `source` that it leads to.
  Dim variable;
  Dim position;
  Value source;
};

std::optional<Line> line_of(Value indices) {
  const Index variables = Factors{indices.shape()}.result_index();
  Index index = variables;
  for (; indices->op->is_view(); indices = indices->operands[0]) index = indices->factors().index(0, index);
  const Dim position = flatten(index, indices.shape());
  std::optional<Line> line;
  for (std::size_t axis = 0; axis < variables.size(); ++axis) {
    if (!variables[axis].atom() || !mentions(position, variables[axis])) continue;
    if (line) return std::nullopt;
    line = Line{static_cast<int>(axis), variables[axis], position, indices};
  }
  return line;
}

bool is_known(Value x, std::set<Value>& seen) {
  return !seen.insert(x).second ||
         (!x->is(Primitive::kParameter) && !x->is(Primitive::kExternal) && !x->op->body &&
          x->mentioned_symbols().empty() && product(x.shape()).value() <= kMostPositions &&
          std::ranges::all_of(x->operands, [&](Value operand) { return is_known(operand, seen); }));
}

/// Null unless the indices are constants from 0 up to `rows`.
std::shared_ptr<const Ints> positions_along(const Line& line, const Dim& extent, const Dim& rows) try {
  std::set<Value> seen;
  if (!is_static({extent, rows}) || extent.value() > kMostPositions || !is_known(line.source, seen)) return nullptr;
  const Tensor values = evaluate(line.source);
  Ints positions;
  for (std::int64_t i = 0; i < extent.value(); ++i) {
    const Dim position = substitute(line.position, line.variable, i);
    if (!position.is_constant()) return nullptr;
    positions.push_back(values.integer_at(position.value()));
    if (positions.back() < 0 || positions.back() >= rows.value()) return nullptr;
  }
  return std::make_shared<const Ints>(std::move(positions));
} catch (const Error&) {
  return nullptr;  // the run will say what is wrong with them
}

bool is_coordinate(const std::optional<Line>& line, Value indices, const Dim& rows) {
  return line && line->source->is(Primitive::kIota) && line->position == line->variable &&
         indices.dim(line->axis) == rows;
}

int add_factor(Rule& rule, const Dim& extent, Factor::Kind kind) {
  rule.factors.push_back({extent, kind});
  return std::ssize(rule.factors) - 1;
}

/// Gives a factor to each axis of `selected`: those of the indices, which are operands from `first_index` on, and then
/// those that the table keeps.
void follow_selection(Rule& rule, Reaches& selected, std::size_t first_index, std::size_t indices) {
  for (Reach& reach : selected) reach.factor = add_factor(rule, reach.extent, kParallel);
  const auto kept = selected.begin() + rule.operands[first_index].size();
  for (std::size_t i = 0; i < indices; ++i) std::copy(selected.begin(), kept, rule.operands[first_index + i].begin());
  std::copy(kept, selected.end(), rule.operands[0].begin() + indices);
}

/// Along the first axis of `indices` that is not one, so that they stay in order.
void allow_routing(Rule& rule, int rows, Value indices) {
  const auto axis = std::ranges::find_if(indices.shape(), [](const Dim& extent) { return extent != 1; });
  if (axis != indices.shape().end() && rule.factors[rows].kind != kFixed)
    rule.route = {rows, static_cast<int>(axis - indices.shape().begin())};
}

}  // namespace

Rule gather_rule(const Node& node) {
  Rule rule = replicated_rule(node);
  const std::size_t count = node.operands.size() - 1;
  follow_selection(rule, rule.results[0], 1, count);
  for (std::size_t axis = 0; axis < count; ++axis) {
    const Value indices = node.operands[axis + 1];
    Reach& reach = rule.operands[0][axis];
    const std::optional<Line> line = line_of(indices);
    const bool is_aligned = is_coordinate(line, indices, reach.extent);
    if (line && !is_aligned) reach.positions = positions_along(*line, indices.dim(line->axis), reach.extent);
    if (line && (is_aligned || reach.positions)) {
      reach.factor = line->axis;
    } else if (reach.extent.is_constant() && !is_storage_only(node.types[0].dtype)) {
      reach.factor = add_factor(rule, reach.extent, kReduced);
      if (count == 1) allow_routing(rule, reach.factor, indices);
    }
  }
  return rule;
}

Rule scatter_rule(const Node& node) {
  Rule rule = replicated_rule(node);
  const std::size_t count = node.operands.size() - 2;
  const bool combines = node.attributes.has("combiner");
  follow_selection(rule, rule.operands[1], 2, count);
  for (std::int64_t i = 0; i < node.operands[2].rank(); ++i) rule.factors[i].kind = combines ? kReduced : kFixed;
  for (std::size_t axis = 0; axis < count; ++axis) {
    const Value indices = node.operands[axis + 2];
    Reach& reach = rule.operands[0][axis];
    const std::optional<Line> line = line_of(indices);
    if (line && is_coordinate(line, indices, reach.extent) && rule.factors[line->axis].kind != kParallel) {
      reach.factor = line->axis;
      rule.factors[line->axis].kind = kParallel;
    } else if (reach.extent.is_constant()) {
      reach.factor = add_factor(rule, reach.extent, kParallel);
      if (count == 1 && combines) allow_routing(rule, reach.factor, indices);
    }
  }
  rule.results[0] = rule.operands[0];
  return rule;
}

Rule row_update_rule(const Node& node) {
  Rule rule = replicated_rule(node);
  Reaches& values = rule.operands[1];
  for (Reach& reach : values) reach.factor = add_factor(rule, reach.extent, kParallel);
  rule.factors[0].kind = kRouted;
  rule.operands[0][0] = values[0];
  Reaches table = values;
  table[0] = {node.types[0].shape[0], add_factor(rule, node.types[0].shape[0], kParallel)};
  allow_routing(rule, table[0].factor, node.operands[0]);
  std::ranges::fill(rule.results, table);
  std::fill_n(rule.operands.begin() + 2, node.types.size(), table);
  return rule;
}

}  // namespace kiln::shard
