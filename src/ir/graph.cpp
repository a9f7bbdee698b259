#include "ir/graph.h"

#include <algorithm>

#include "ir/limits.h"
#include "support/error.h"

namespace kiln {
namespace {

const Op kParameter{.name = "parameter", .primitive = Primitive::kParameter, .arity = 0, .infer = [](const Node& node) {
                      return *node.types;
                    }};

/// Runs a composite's body on stand-ins for its operands.
std::vector<Type> infer_from_body(const Node& node) {
  Graph scratch = node.graph->sibling();
  Values operands;
  for (const Value& operand : node.operands) operands.push_back(scratch.add_input("", operand.type()));
  std::vector<Type> types;
  for (const Value& result : node.op->body(operands, node.attributes)) types.push_back(result.type());
  return types;
}

/// A structured primitive never does, which saves fetching the attributes of most nodes.
bool defines_symbols(const Node& node) { return !node.op->factors && node.attributes.has("defines"); }

void collect_symbols(const Shape& dims, std::set<std::string>& names) {
  for (const Dim& dim : dims) for_each_leaf(dim, [&](const Atom& symbol) { names.insert(symbol.name); });
}

}  // namespace

Dim Factors::variable(std::int64_t factor) const {
  return Dim::variable(factor, factor < parallel.size() ? parallel[factor] : reduced[factor - parallel.size()]);
}

Index Factors::result_index() const {
  Index index;
  for (std::size_t axis = 0; axis < parallel.size(); ++axis) index.push_back(variable(axis));
  return index;
}

Index Factors::index(std::size_t operand, const Index& point) const {
  Index index;
  for (const Dim& dim : operands[operand]) {
    index.push_back(substitute(dim, [&](const Atom& leaf) {
      return leaf.kind == Atom::Kind::kVariable ? std::optional(point[leaf.number]) : std::nullopt;
    }));
  }
  return index;
}

std::string to_string(const Type& type) { return cat(type.dtype, type.shape); }

Graph& Value::graph() const { return *node_->graph; }
const Type& Value::type() const { return node_->types[index_]; }
const Dim& Value::dim(std::int64_t axis) const { return shape()[normalize_axis(axis, rank())]; }

std::strong_ordering Value::operator<=>(const Value& other) const {
  return std::pair(node_->id, index_) <=> std::pair(other.node_->id, other.index_);
}

Values Node::results() const {
  Values values;
  for (int index = 0; index < types.size(); ++index) values.push_back(result(index));
  return values;
}

Shape Node::defined_symbols() const { return defines_symbols(*this) ? attributes.dims("defines") : Shape(); }

std::set<std::string> Node::mentioned_symbols() const {
  std::set<std::string> names;
  for (const Type& type : types) collect_symbols(type.shape, names);
  for (const auto& [name, attribute] : attributes.entries()) {
    if (const auto* dim = std::get_if<Dim>(&attribute.value)) collect_symbols({*dim}, names);
    if (const auto* dims = std::get_if<Shape>(&attribute.value)) collect_symbols(*dims, names);
    if (const auto* region = std::get_if<Region>(&attribute.value)) {
      for (const Node* node : (*region)->nodes()) names.merge(node->mentioned_symbols());
    }
  }
  return names;
}

Graph::Graph() : symbol_names_(std::make_shared<std::set<std::string>>()) {}
Graph::Graph(Graph&& other) noexcept { *this = std::move(other); }
Graph::~Graph() = default;

Graph& Graph::operator=(Graph&& other) noexcept {
  storage_ = std::move(other.storage_);
  nodes_ = std::move(other.nodes_);
  inputs_ = std::move(other.inputs_);
  outputs_ = std::move(other.outputs_);
  origins_ = std::move(other.origins_);
  symbol_names_ = std::move(other.symbol_names_);
  for (Node& node : storage_) node.graph = this;
  return *this;
}

Graph Graph::sibling() const {
  Graph graph;
  graph.symbol_names_ = symbol_names_;
  return graph;
}

Value Graph::add_input(std::string name, Type type) {
  const Value value = add(kParameter, {}, {}, {std::move(type)}).result();
  inputs_.push_back({std::move(name), value});
  return value;
}

void Graph::add_output(std::string name, Value value, std::optional<int> alias) {
  if (&value.graph() != this) bug("the output ", quote(name), " belongs to another graph");
  outputs_.push_back({std::move(name), value, alias});
}

const Node& Graph::add(const Op& op, Values operands, Attributes attributes, std::vector<Type> declared) {
  Node node{&op, std::move(operands), std::move(attributes), std::move(declared), origins_, this};
  node.types = infer_types(node);
  return append(std::move(node));
}

const Node& Graph::add_like(const Node& node, Values operands) {
  Node copy{node.op, std::move(operands), node.attributes, node.types, node.origins, this};
  if (!std::ranges::equal(copy.operands, node.operands, {}, &Value::type, &Value::type)) copy.types = infer_types(copy);
  return append(std::move(copy));
}

const Node& Graph::append(Node node) {
  for (const Value& operand : node.operands) {
    if (&operand.graph() != this) bug("an operand of ", node.op->name, " belongs to another graph");
  }
  // Only new names are inserted, so that threads which rewrite one finished graph only ever read the set.
  if (node.is(Primitive::kParameter) || defines_symbols(node)) {
    for (const std::string& name : node.mentioned_symbols()) {
      if (!symbol_names_->contains(name)) symbol_names_->insert(name);
    }
  }
  node.id = nodes_.size();
  nodes_.push_back(&storage_.emplace_back(std::move(node)));
  return *nodes_.back();
}

void Graph::merge_origins(const Node& node, const Origins& origins) {
  storage_[node.id].origins.edit().insert(origins.begin(), origins.end());
}

Dim Graph::fresh_symbol(const std::string& hint) {
  for (std::size_t number = symbol_names_->size();; ++number) {
    const std::string name = cat(hint, "_", number);
    if (symbol_names_->insert(name).second) return Dim::symbol(name);
  }
}

std::vector<Type> infer_types(const Node& node) {
  const Op& op = *node.op;
  if (op.arity != Op::kVariadic && node.operands.size() != op.arity) {
    fail(op.name, " takes ", op.arity, " operands, not ", node.operands.size());
  }
  std::vector<Type> types;
  if (op.factors) {
    Shape shape = node.factors().parallel;
    types = {{op.dtype ? op.dtype(node) : node.operands[0].dtype(), std::move(shape)}};
  } else {
    types = op.body ? infer_from_body(node) : op.infer(node);
  }
  for (const Type& type : types) {
    if (std::ssize(type.shape) > kMostAxes)
      unsupported("a tensor may have ", kMostAxes, " axes, not ", type.shape.size());
    if (std::ranges::any_of(type.shape, [](const Dim& dim) { return range_of(dim).upper < 0; })) {
      fail(op.name, " would have the shape ", type.shape, ", which has a negative extent");
    }
    // Fails if the size in bytes overflows.
    static_cast<void>(product(type.shape) * size_of(type.dtype));
  }
  return types;
}

std::int64_t normalize_axis(std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank) fail("there is no axis ", axis, " in a tensor of rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace kiln
