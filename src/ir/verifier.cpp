#include "ir/verifier.h"

#include "support/error.h"

namespace kiln {
namespace {

using Names = std::set<std::string>;

const std::string* symbol_name(const Dim& dim) {
  return dim.atom() && dim.atom()->kind == Atom::Kind::kSymbol ? &dim.atom()->name : nullptr;
}

void verify_uses(const Shape& dims, const Names& visible) {
  for (const Dim& dim : dims) {
    for_each_leaf(dim, [&](const Atom& leaf) {
      if (!visible.contains(leaf.name)) fail("the symbol ", quote(leaf.name), " is not defined");
    });
  }
}

void verify_nodes(const Graph& graph, Names visible, Names& defined);

void verify_node(const Node& node, Names& visible, Names& defined) {
  if (const std::vector<Type> types = infer_types(node); types != *node.types) {
    fail("its types are ", *node.types, ", but should be ", types);
  }
  const Names before = visible;
  for (const Dim& symbol : node.defined_symbols()) {
    const std::string* name = symbol_name(symbol);
    if (!name || !defined.insert(*name).second) fail("it cannot define ", symbol, ", which is not a new symbol");
    visible.insert(*name);
  }
  for (const Type& type : node.types) verify_uses(type.shape, visible);
  for (const auto& [name, attribute] : node.attributes.entries()) {
    if (const auto* dim = std::get_if<Dim>(&attribute.value)) verify_uses({*dim}, visible);
    if (const auto* dims = std::get_if<Shape>(&attribute.value)) verify_uses(*dims, visible);
    if (const auto* region = std::get_if<Region>(&attribute.value)) {
      // A loop's symbols have a value in each iteration; those of an if only once it is over.
      verify_nodes(**region, node.is(Primitive::kWhile) ? visible : before, defined);
    }
  }
}

void verify_nodes(const Graph& graph, Names visible, Names& defined) {
  for (const Node* node : graph.nodes()) {
    try {
      verify_node(*node, visible, defined);
    } catch (const Error& error) {
      throw error.within(cat("node ", node->id, " (", node->op->name, ")"));
    }
  }
}

void verify_signature(const Graph& graph) {
  Names names;
  for (const auto& input : graph.inputs()) {
    if (!names.insert(input.name).second) fail("there are two inputs named ", quote(input.name));
  }
  names.clear();
  std::set<int> aliased;
  for (const auto& [name, value, alias] : graph.outputs()) {
    if (!names.insert(name).second) fail("there are two outputs named ", quote(name));
    if (!alias) continue;
    const Graph::Input& input = graph.inputs().at(*alias);
    if (!aliased.insert(*alias).second) fail("two outputs go into the input ", quote(input.name));
    if (value.type() != input.value.type()) {
      fail("the output ", quote(name), " is ", value.type(), ", so it cannot go into the input ", quote(input.name),
           ", which is ", input.value.type());
    }
  }
}

}  // namespace

void verify(const Graph& graph) {
  verify_signature(graph);
  Names symbols;
  for (const auto& [name, value] : graph.inputs()) {
    for (const Dim& extent : value.shape()) {
      if (extent.is_constant()) continue;
      if (!symbol_name(extent))
        fail("the extent ", extent, " of the input ", quote(name), " is not a size or a symbol");
      symbols.insert(*symbol_name(extent));
    }
  }
  Names defined = symbols;
  verify_nodes(graph, symbols, defined);
}

}  // namespace kiln
