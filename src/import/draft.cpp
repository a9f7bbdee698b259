#include "import/draft.h"

#include <algorithm>

#include "ops/requirements.h"
#include "support/unbound.h"

namespace kiln {
namespace {

/// The first results of the nodes that `values` are computed from, up to those for which `stop` holds.
std::set<Value> ancestors(Values values, const auto& stop) {
  std::set<Value> reached;
  while (!values.empty()) {
    const Value x = values.back()->result();
    values.pop_back();
    if (!stop(x) && reached.insert(x).second) values.insert(values.end(), x->operands.begin(), x->operands.end());
  }
  return reached;
}

/// Adds a copy of `node` to `graph`. `copies` has its operands, and gets its results.
void copy_node(const Node& node, Graph& graph, std::map<Value, Value>& copies) {
  Values operands;
  for (const Value& operand : node.operands) operands.push_back(copies.at(operand));
  for (const Value& result : graph.add_like(node, operands).results()) copies[node.result(result.index())] = result;
}

/// Whether a copy of `node` gives the same, at a cost that no run changes.
bool may_be_copied(const Node& node) {
  const bool opaque = node.is(Primitive::kParameter) || node.is(Primitive::kExternal) || node.attributes.has("defines");
  return !opaque && std::ranges::all_of(node.types, is_static, &Type::shape);
}

}  // namespace

bool Draft::needs_no_data(Value x) {
  while (needs_no_data_.size() <= x->id) {
    const Node& node = *graph_.nodes()[needs_no_data_.size()];
    const auto is_free = [&](Value operand) -> bool { return needs_no_data_[operand->id]; };
    needs_no_data_.push_back(may_be_copied(node) && std::ranges::all_of(node.operands, is_free));
  }
  return needs_no_data_[x->id];
}

Value Draft::rebuild(Value x) {
  for (const Value& missing : ancestors({x}, [&](Value y) { return rebuilt_.contains(y); })) {
    copy_node(missing.node(), graph_, rebuilt_);
  }
  return rebuilt_.at(x);
}

Value Draft::local(Value x) {
  if (&x.graph() == &graph_) return x;
  if (!outer_) bug("a value has left its region");
  x = outer_->local(x);
  if (outer_->needs_no_data(x)) return rebuild(x);
  if (!captured_.contains(x)) captured_[x] = graph_.add_input("", x.type());
  return captured_.at(x);
}

Values Draft::local(Values values) {
  for (Value& x : values) x = local(x);
  return values;
}

Draft& Draft::outermost_with(const Values& values) {
  const bool has_any = std::ranges::any_of(values, [&](Value x) { return &x.graph() == &graph_; });
  return has_any || !outer_ ? *this : outer_->outermost_with(values);
}

void Draft::require(Value condition, const ops::Message& message) {
  condition = local(condition);
  if (const std::optional<Shape> known = evaluator_.known_dims(condition)) {
    ops::require(graph_, 1 - known->at(0), message);
  } else {
    ops::require_all(condition, message);
  }
}

std::set<std::string> Draft::inputs_behind(Value x) const {
  const std::set<Value> reached = ancestors({x}, [](Value) { return false; });
  std::set<std::string> names;
  for (const auto& [name, value] : graph_.inputs()) {
    if (!outer_ && reached.contains(value)) names.insert(name);
  }
  for (const auto& [outside, inside] : captured_) {
    if (reached.contains(inside)) names.merge(outer_->inputs_behind(outside));
  }
  return names;
}

void Draft::demand(Value x, const std::string& subject) {
  const std::string message = cat(subject, " must be known when compiling");
  std::set<std::string> quoted;
  for (const Dim& dim : evaluator_.known_dims(x).value_or(Shape())) {
    for_each_leaf(dim, [&](const Atom& symbol) { quoted.insert(quote(symbol.name)); });
  }
  if (!quoted.empty()) {
    const char* noun = quoted.size() == 1 ? "dimension " : "dimensions ";
    throw Unbound(cat(message, ": bind the ", noun, join(quoted), " with --dim or shapes="), {.sizes = true});
  }
  const std::set<std::string> inputs = inputs_behind(x);
  if (inputs.empty()) throw Unbound(message, {.sizes = true});
  for (const std::string& name : inputs) quoted.insert(quote(name));
  throw Unbound(cat(message, ": bind ", join(quoted), " with --const or kiln.read(constants=)"), {.values = inputs});
}

Value Draft::add_carried(DType dtype, const ops::Outline& outline) {
  Shape shape;
  for (const std::optional<Dim>& extent : outline) {
    shape.push_back(extent ? *extent : varying_.emplace_back(graph_.fresh_symbol("extent")));
  }
  return carried_.emplace_back(graph_.add_input("", {dtype, shape}));
}

bool Draft::is_outer(const Dim& extent) const {
  const auto any_in_extent = [&](const Shape& symbols) {
    return std::ranges::any_of(symbols, [&](const Dim& symbol) { return mentions(extent, symbol); });
  };
  return extent.is_constant() ||
         (!any_in_extent(varying_) && std::ranges::none_of(graph_.nodes(), any_in_extent, &Node::defined_symbols));
}

std::set<Value> Draft::captured() const {
  std::set<Value> values;
  for (const auto& [outside, inside] : captured_) values.insert(outside);
  return values;
}

Region Draft::finish(const std::set<Value>& operands, const Values& results) const {
  Graph region = graph_.sibling();
  std::map<Value, Value> copies;
  const auto add_input = [&](Value like) { return region.add_input(cat("in", region.inputs().size()), like.type()); };
  for (const Value& x : carried_) copies[x] = add_input(x);
  for (const Value& operand : operands) {
    const Value input = add_input(operand);
    if (captured_.contains(operand)) copies[captured_.at(operand)] = input;
  }
  for (const Node* node : graph_.nodes()) {
    if (!node->is(Primitive::kParameter)) copy_node(*node, region, copies);
  }
  for (const Value& result : results) region.add_output(cat("out", region.outputs().size()), copies.at(result));
  return std::make_shared<const Graph>(std::move(region));
}

}  // namespace kiln
