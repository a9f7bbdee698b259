// The lowering indexes by an op's factors and the interpreter by strides, so each checks the other.
#include <algorithm>

#include "ir/printer.h"
#include "ops/ops.h"
#include "reference/interpreter.h"
#include "support/random_graph.h"
#include "support/text.h"

namespace kiln {
namespace {

Sizes sizes_of(const Graph& graph, const Tensors& inputs) {
  Sizes sizes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (std::size_t axis = 0; axis < inputs[i].shape().size(); ++axis) {
      if (const Atom* symbol = graph.inputs()[i].value.dim(axis).atom()) sizes[symbol->name] = inputs[i].shape()[axis];
    }
  }
  return sizes;
}

Shape bound(Shape dims, const Sizes& sizes) {
  for (Dim& dim : dims) dim = substitute(dim, [&](const Atom& symbol) { return sizes.at(symbol.name); });
  return dims;
}

/// For each element of `view`, the position in its operand of the one that the interpreter puts there.
Tensor viewed_positions(const Node& view, const Tensors& inputs) {
  Graph graph;
  for (const auto& [name, value] : view.graph->inputs()) graph.add_input(name, value.type());
  const Shape& shape = view.operands[0].shape();
  graph.add_output("y", graph.add_like(view, {ops::reshape(ops::iota(graph, product(shape)), shape)}).result());
  return interpret(graph, inputs)[0];
}

TEST(Factors, OfAViewIndexTheElementsThatTheInterpreterReads) {
  for (const std::uint64_t seed : seeds(150)) {
    const auto [graph, calls] = random_graph(seed);
    const Sizes sizes = sizes_of(graph, calls[0]);
    Random random(seed);
    for (const Node* node : graph.nodes()) {
      if (node->is(Primitive::kCompact)) break;  // later extents may depend on data
      if (!node->op->is_view()) continue;
      const Tensor positions = viewed_positions(*node, calls[0]);
      for (std::int64_t sample = 0; sample < std::min<std::int64_t>(positions.size(), 8); ++sample) {
        const std::int64_t at = random.between(0, positions.size() - 1);
        const Index declared = node->factors().index(0, unflatten(at, to_shape(positions.shape())));
        const Index read = unflatten(positions.integer_at(at), bound(node->operands[0].shape(), sizes));
        ASSERT_EQ(to_string(bound(declared, sizes)), to_string(read))
            << cat("seed ", seed, ", node ", node->id, "\n", graph);
      }
    }
  }
}

}  // namespace
}  // namespace kiln
