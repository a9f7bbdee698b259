#include "import/inlining.h"

#include <map>

#include "import/control_flow.h"
#include "ops/control.h"
#include "ops/ports.h"
#include "support/error.h"

namespace kiln {
namespace {

using namespace ops;

/// Copies one graph or region. Its symbols are replaced, so that two calls of a graph share none.
class Inliner {
 public:
  using Symbols = std::map<std::string, Dim>;

  Inliner(Draft& draft, Symbols symbols) : draft_(draft), symbols_(std::move(symbols)) {}

  /// Gives each new symbol among the extents of an input the extent that `operand` has there.
  void learn_from(const Type& input, Value operand) {
    for (std::size_t axis = 0; axis < std::min(input.shape.size(), operand.shape().size()); ++axis) {
      const Atom* atom = input.shape[axis].atom();
      if (atom && atom->kind == Atom::Kind::kSymbol) symbols_.emplace(atom->name, operand.dim(axis));
    }
  }

  Values copy(const Graph& source, const Values& operands) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto& [name, input] = source.inputs()[i];
      const Value x = draft_.local(operands[i]);
      const Message mismatch{cat("input ", quote(name), " is ", x.dtype()), x.shape(),
                             cat(", but the graph expects ", input.type())};
      require(draft_.graph(), x.dtype() != input.dtype() || x.rank() != input.rank(), mismatch);
      copies_[input] = require_shape(x, replaced(input.shape()), mismatch);
    }
    for (const Node* node : source.nodes()) {
      if (node->is(Primitive::kParameter)) continue;
      try {
        adopt(*node, copy_of(*node));
      } catch (const Error& error) {
        throw Error(error.kind(), error_prefix(node->origins) + error.what());
      }
    }
    Values results;
    for (const Graph::Output& output : source.outputs()) results.push_back(copies_.at(output.value));
    return results;
  }

 private:
  Dim replaced(const Dim& dim) const {
    return substitute(dim, [&](const Atom& symbol) {
      const auto found = symbols_.find(symbol.name);
      return found == symbols_.end() ? std::nullopt : std::optional(found->second);
    });
  }

  Shape replaced(Shape shape) const {
    for (Dim& extent : shape) extent = replaced(extent);
    return shape;
  }

  void define(const Dim& symbol, const Dim& value) { symbols_.insert_or_assign(symbol.atom()->name, value); }

  /// An extent that is inferred afresh has the value of the replaced one, but may have another form.
  void adopt(const Node& node, const Values& results) {
    for (const Value& result : node.results()) {
      const Value x = draft_.local(results[result.index()]);
      const Shape shape = replaced(result.shape());
      copies_[result] = require_shape(x, shape, {"expected a result of ", shape, ", not ", x.shape()});
    }
  }

  Values copy_of(const Node& node) {
    Graph& graph = draft_.graph();
    graph.set_origins(node.origins);
    Values operands;
    for (const Value& operand : node.operands) operands.push_back(copies_.at(operand));
    if (node.is(Primitive::kIf)) return copy_if(node, operands);
    if (node.is(Primitive::kBind)) {
      define(node.defined_symbols()[0], draft_.evaluator().extents(operands[0])[0]);
      return {};
    }
    if (node.is(Primitive::kCheck)) {
      Message message = Message::of(node);
      message.values = replaced(message.values);
      require(graph, replaced(node.attributes.dim("zero")), message);
      return {};
    }
    for (const Dim& symbol : node.defined_symbols()) define(symbol, graph.fresh_symbol("extent"));
    Attributes attributes = node.attributes;
    for (const auto& [name, attribute] : node.attributes.entries()) {
      if (const auto* dim = std::get_if<Dim>(&attribute.value)) attributes.set(name, replaced(*dim));
      if (const auto* dims = std::get_if<Shape>(&attribute.value)) attributes.set(name, replaced(*dims));
      if (const auto* region = std::get_if<Region>(&attribute.value)) attributes.set(name, copy_region(**region));
    }
    std::vector<Type> types;
    for (const Type& type : node.types) types.push_back({type.dtype, replaced(type.shape)});
    return graph.add(*node.op, operands, attributes, types).results();
  }

  Region copy_region(const Graph& region) const {
    const auto copied = std::make_shared<Graph>(draft_.graph().sibling());
    Values inputs;
    for (const auto& [name, x] : region.inputs()) {
      inputs.push_back(copied->add_input(name, {x.dtype(), replaced(x.shape())}));
    }
    Draft inside(*copied);
    for (const Value& result : Inliner(inside, symbols_).copy(region, inputs)) {
      copied->add_output(region.outputs()[copied->outputs().size()].name, result);
    }
    return copied;
  }

  Values copy_if(const Node& node, const Values& operands) {
    const auto branch = [&](const char* name) -> Branch {
      return [&, name](Draft& inside) {
        const Values given(operands.begin() + 1, operands.end());
        const Values results = Inliner(inside, symbols_).copy(node.attributes.region(name), given);
        return Items(results.begin(), results.end());
      };
    };
    const Values results = tensors_in(draft_, choose(draft_, operands[0], branch("then"), branch("else")));
    for (const Dim& symbol : node.defined_symbols()) symbols_.erase(symbol.atom()->name);
    for (std::size_t i = 0; i < results.size(); ++i) learn_from(node.types[i], results[i]);
    return results;
  }

  Draft& draft_;
  Symbols symbols_;
  std::map<Value, Value> copies_;
};

void expect_only_tensors(const Graph& callee) {
  const auto refuse = [](const std::string& port) {
    unsupported("a graph that is called can have no sequence, optional or state, but has ", quote(port));
  };
  for (const Graph::Input& input : callee.inputs()) {
    if (input_companion(input.value)) refuse(input.name);
  }
  for (const Graph::Output& output : callee.outputs()) {
    if (output_companion(output.value) || output_state(output.value)) refuse(output.name);
  }
}

}  // namespace

Values call_graph(Draft& draft, const Graph& callee, const Values& operands) {
  expect_only_tensors(callee);
  Inliner inliner(draft, {});
  for (std::size_t i = 0; i < operands.size(); ++i) inliner.learn_from(callee.inputs().at(i).value.type(), operands[i]);
  return inliner.copy(callee, operands);
}

}  // namespace kiln
