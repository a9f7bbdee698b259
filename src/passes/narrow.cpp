#include "passes/narrow.h"

#include <algorithm>
#include <map>

#include "ops/registry.h"
#include "ops/views.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

/// The positions from `first` up to `end`, along an axis of known extent.
struct Span {
  std::int64_t first;
  std::int64_t end;
};

/// A part of a value. It has the whole of each axis that is not named.
using Box = std::map<std::int64_t, Span>;

Box hull(const Box& a, const Box& b) {
  Box both;
  for (const auto& [axis, span] : a) {
    if (b.contains(axis)) both[axis] = {std::min(span.first, b.at(axis).first), std::max(span.end, b.at(axis).end)};
  }
  return both;
}

Box taken_by(const Node& slice) {
  Box box;
  for (std::int64_t axis = 0; axis < slice.result().rank(); ++axis) {
    const Dim& first = slice.attributes.dims("starts")[axis];
    const Dim end = first + slice.result().dim(axis);
    if (slice.attributes.dims("steps")[axis] == 1 && first.is_constant() && end.is_constant() && first != end &&
        provably_at_most(0, first) && provably_at_most(end, slice.operands[0].dim(axis))) {
      box[axis] = {first.value(), end.value()};
    }
  }
  return box;
}

/// Whether every operand that depends on the position along `axis` has that very axis.
bool passes_along(const Node& node, std::int64_t axis) {
  if (!node.op->factors || node.operands.empty() || node.is(Primitive::kSlice) || node.is(Primitive::kWindow))
    return false;
  const Factors factors = node.factors();
  const Dim position = factors.variable(axis);
  for (std::size_t i = 0; i < factors.operands.size(); ++i) {
    for (std::size_t own = 0; own < factors.operands[i].size(); ++own) {
      const Dim& index = factors.operands[i][own];
      if (mentions(index, position) && (index != position || node.operands[i].dim(own) != node.result().dim(axis)))
        return false;
    }
  }
  return true;
}

/// What the part `box` of the node's result needs of its `i`th operand.
Box needed_of(const Node& node, std::size_t i, const Box& box) {
  if (node.is(Primitive::kSlice)) return taken_by(node);
  Box needed;
  for (const auto& [axis, span] : box) {
    const Factors factors = node.factors();
    for (std::size_t own = 0; own < factors.operands[i].size(); ++own) {
      if (factors.operands[i][own] == factors.variable(axis)) needed[own] = span;
    }
  }
  return needed;
}

/// For each node, the part to compute. It is narrow only along axes of which at most half is needed.
std::vector<Box> find_boxes(const Graph& graph) {
  std::vector<std::optional<Box>> needs(graph.nodes().size());
  const auto need = [&](Value x, const Box& box) { needs[x->id] = needs[x->id] ? hull(*needs[x->id], box) : box; };
  for (const Graph::Output& output : graph.outputs()) need(output.value, {});

  Weights weights;
  std::vector<Box> boxes(needs.size());
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    Box& box = boxes[(*node)->id] = needs[(*node)->id].value_or(Box());
    std::erase_if(box, [&](const auto& entry) {
      const auto& [axis, span] = entry;
      return !passes_along(**node, axis) ||
             !provably_at_most(2 * (span.end - span.first), (*node)->result().dim(axis)) ||
             weights.contains((*node)->result());
    });
    for (std::size_t i = 0; i < (*node)->operands.size(); ++i) need((*node)->operands[i], needed_of(**node, i, box));
  }
  return boxes;
}

/// The part `wanted` of a value, out of `x`, which is its part `held`.
Value part_of(Value x, const Box& held, const Box& wanted) {
  for (const auto& [axis, span] : wanted) {
    const std::int64_t skipped = held.contains(axis) ? held.at(axis).first : 0;
    if (x.dim(axis) != span.end - span.first) x = ops::slice_axis(x, axis, span.first - skipped, span.end - span.first);
  }
  return x;
}

}  // namespace

Graph narrow(const Graph& graph) {
  const std::vector<Box> boxes = find_boxes(graph);
  std::map<Value, Value> parts;
  // The whole of a narrowed node is copied too, and goes unused.
  return pruned(rewrite(graph, narrow, [&](Rewriter& rewriter, const Node& node) {
    if (node.is(Primitive::kSlice) && parts.contains(node.operands[0])) {
      Shape starts = node.attributes.dims("starts");
      for (const auto& [axis, span] : boxes[node.operands[0]->id]) starts[axis] = starts[axis] - span.first;
      return Values{
          ops::slice(parts[node.operands[0]], starts, node.attributes.integers("steps"), node.result().shape())};
    }
    if (const Box& box = boxes[node.id]; !box.empty()) {
      Values operands = rewriter.operands(node);
      for (std::size_t i = 0; i < operands.size(); ++i) {
        const Value source = node.operands[i];
        operands[i] =
            part_of(parts.contains(source) ? parts[source] : operands[i], boxes[source->id], needed_of(node, i, box));
      }
      Attributes attributes = node.attributes;
      Shape shape = node.result().shape();
      for (const auto& [axis, span] : box) shape[axis] = span.end - span.first;
      if (attributes.has("shape")) attributes.set("shape", shape);
      parts[node.result()] = ops::emit(*node.op, operands, attributes);
    }
    return rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
