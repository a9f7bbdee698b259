#include "ops/control.h"

#include <algorithm>

#include "ops/delegated.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

void expect_scalar(const Node& node, DType dtype) {
  if (node.operands.empty() || node.operands[0].type() != Type{dtype, {}}) {
    fail("the first operand of ", node.op->name, " must be a scalar of ", dtype);
  }
}

bool defines(const Node& node, const Dim& extent) { return std::ranges::count(node.defined_symbols(), extent) > 0; }

/// Checks that each symbol that `node` defines is one extent of `types`, where its value can be found.
std::vector<Type> defining(const Node& node, std::vector<Type> types) {
  for (const Dim& symbol : node.defined_symbols()) {
    std::int64_t uses = 0;
    for (const Type& type : types) uses += std::ranges::count(type.shape, symbol);
    if (uses == 0 || (uses > 1 && !node.is(Primitive::kExternal))) fail(symbol, " must be one extent of ", types);
  }
  return types;
}

/// Checks that a value of the type `actual` can stand for `declared`, whose extents may be defined by `node`.
void expect_instance(const Node& node, const Type& actual, const Type& declared) {
  const auto agree = [&](const Dim& a, const Dim& d) { return a == d || defines(node, d); };
  if (actual.dtype != declared.dtype || !std::ranges::equal(actual.shape, declared.shape, agree)) {
    fail(node.op->name, " expects ", declared, ", not ", actual);
  }
}

/// Checks that `region` takes the operands after the condition. The first `carried` of them may vary in extent.
void expect_signature(const Node& node, const Graph& region, std::size_t carried, std::size_t outputs) {
  if (region.inputs().size() != node.operands.size() - 1 || region.outputs().size() != outputs) {
    fail("a region of this ", node.op->name, " must have ", node.operands.size() - 1, " inputs and ", outputs,
         " outputs, not ", region.inputs().size(), " and ", region.outputs().size());
  }
  for (std::size_t i = 0; i < region.inputs().size(); ++i) {
    const Type& given = node.operands[i + 1].type();
    const Type& taken = region.inputs()[i].value.type();
    expect_instance(node, given, taken);
    if (i >= carried && given != taken) fail(node.op->name, " expects ", taken, ", not ", given);
  }
}

std::vector<Type> check_types(const Node& node) {
  node.attributes.dim("zero");
  Message::of(node);
  return {};
}

std::vector<Type> bind_types(const Node& node) {
  expect_scalar(node, DType::kInt64);
  if (node.defined_symbols().size() != 1) fail("bind must define one symbol");
  return {};
}

std::vector<Type> if_types(const Node& node) {
  expect_scalar(node, DType::kBool);
  for (const char* name : {"then", "else"}) {
    const Graph& branch = node.attributes.region(name);
    expect_signature(node, branch, 0, node.types.size());
    for (std::size_t i = 0; i < node.types.size(); ++i) {
      expect_instance(node, branch.outputs()[i].value.type(), node.types[i]);
    }
  }
  return defining(node, node.types);
}

std::vector<Type> while_types(const Node& node) {
  expect_scalar(node, DType::kBool);
  const Graph& body = node.attributes.region("body");
  const std::size_t carried = std::min(body.outputs().size() - 1, body.inputs().size());
  expect_signature(node, body, carried, carried + 1);
  expect_instance(node, body.outputs()[0].value.type(), node.operands[0].type());
  std::vector<Type> types;
  for (std::size_t i = 0; i < carried; ++i) {
    types.push_back(body.inputs()[i].value.type());
    expect_instance(node, body.outputs()[i + 1].value.type(), types.back());
  }
  return defining(node, types);
}

std::vector<Type> external_types(const Node& node) {
  node.attributes.text("routine");
  return defining(node, node.types);
}

const Op kCheck{.name = "check", .primitive = Primitive::kCheck, .arity = 0, .infer = check_types};
const Op kBind{.name = "bind", .primitive = Primitive::kBind, .arity = 1, .infer = bind_types};
const Op kIf{.name = "if", .primitive = Primitive::kIf, .infer = if_types};
const Op kWhile{.name = "while", .primitive = Primitive::kWhile, .infer = while_types};
const Op kExternal{.name = "external", .primitive = Primitive::kExternal, .infer = external_types};

/// Whether `extent` means something outside `region`.
bool is_outer(const Dim& extent, const Graph& region) {
  return std::ranges::none_of(region.nodes(), [&](const Node* node) {
    return std::ranges::any_of(node->defined_symbols(), [&](const Dim& symbol) { return mentions(extent, symbol); });
  });
}

}  // namespace

Family control_ops() { return {&kCheck, &kBind, &kIf, &kWhile, &kExternal}; }

Message::Message(std::initializer_list<std::variant<std::string, Dim, Shape>> parts) {
  const auto hole = [&](const Dim& dim) {
    if (!dim.is_constant()) values.push_back(dim);
    return dim.is_constant() ? to_string(dim) : std::string(kHole);
  };
  for (const auto& part : parts) {
    if (const auto* words = std::get_if<std::string>(&part)) text += *words;
    if (const auto* dim = std::get_if<Dim>(&part)) text += hole(*dim);
    if (const auto* shape = std::get_if<Shape>(&part)) {
      std::vector<std::string> extents;
      std::ranges::transform(*shape, std::back_inserter(extents), hole);
      text += kiln::to_string(extents);
    }
  }
}

Message Message::of(const Node& check) {
  // Braces would choose the constructor that takes parts, and append the values as a shape.
  return Message(check.attributes.text("message"), check.attributes.dims("values"));
}

std::string Message::format(const std::function<std::string(const Dim&)>& fill) const {
  std::string result;
  std::size_t position = 0;
  for (const Dim& value : values) {
    const std::size_t hole = text.find(kHole, position);
    if (hole == std::string::npos) break;
    result += text.substr(position, hole - position) + fill(value);
    position = hole + kHole.size();
  }
  return result + text.substr(position);
}

std::string error_prefix(const Origins& origins) {
  std::vector<std::string> names;
  for (const std::string& origin : origins) names.push_back(quote(origin));
  return names.empty() ? "" : cat("node ", join(names), ": ");
}

void check(Graph& graph, const Dim& zero, const Message& message) {
  graph.add(kCheck, {}, {{"zero", zero}, {"message", message.text}, {"values", message.values}});
}

void require(Graph& graph, const Dim& zero, const Message& message) {
  if (zero == 0) return;
  if (provably_at_most(1, zero) || provably_at_most(zero, -1)) {
    fail(message.format([](const Dim& value) { return to_string(value); }));
  }
  check(graph, zero, message);
}

Value require_shape(Value x, const Shape& shape, const Message& message) {
  require(x.graph(), x.rank() != shape.size(), message);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) require(x.graph(), x.dim(axis) - shape[axis], message);
  // A slice of everything keeps each axis to itself, which a reshape could not know to do.
  return slice(x, Shape(x.rank(), 0), Ints(x.rank(), 1), shape);
}

void bind_as(Value x, const Dim& symbol) { x.graph().add(kBind, {x}, {{"defines", Shape{symbol}}}); }

Dim bind(Value x, const std::string& hint) {
  const Dim symbol = x.graph().fresh_symbol(hint);
  bind_as(x, symbol);
  return symbol;
}

Values if_else(Value condition, const Values& operands, Region then_branch, Region else_branch) {
  std::vector<Type> types;
  Shape defined;
  for (std::size_t i = 0; i < std::min(then_branch->outputs().size(), else_branch->outputs().size()); ++i) {
    Type& type = types.emplace_back(then_branch->outputs()[i].value.type());
    const Shape& other = else_branch->outputs()[i].value.shape();
    for (std::size_t axis = 0; axis < std::min(type.shape.size(), other.size()); ++axis) {
      if (type.shape[axis] == other[axis] && is_outer(other[axis], *else_branch)) continue;
      type.shape[axis] = defined.emplace_back(condition.graph().fresh_symbol("extent"));
    }
  }
  Values all{condition};
  all.insert(all.end(), operands.begin(), operands.end());
  const Attributes attributes{{"then", std::move(then_branch)}, {"else", std::move(else_branch)}, {"defines", defined}};
  return condition.graph().add(kIf, all, attributes, types).results();
}

Values while_loop(Value condition, const Values& carried, const Values& invariant, Region body, const Shape& varying) {
  Values all{condition};
  all.insert(all.end(), carried.begin(), carried.end());
  all.insert(all.end(), invariant.begin(), invariant.end());
  return condition.graph().add(kWhile, all, {{"body", std::move(body)}, {"defines", varying}}).results();
}

Values external(const std::string& routine, const Values& operands, std::vector<Type> results, const Shape& defines) {
  const Attributes attributes{{"routine", routine}, {"defines", defines}};
  return operands[0].graph().add(kExternal, operands, attributes, std::move(results)).results();
}

Values unique(Value x) {
  const Shape count{x.graph().fresh_symbol("count")};
  const Type positions{DType::kInt64, count};
  const Type inverse{DType::kInt64, {x.dim(0)}};
  Type slices = x.type();
  slices.shape[0] = count[0];
  return external("unique", {x}, {slices, positions, inverse, positions}, count);
}

Values delegated(const std::string& text, const Shape& words, const Values& operands, std::vector<Type> results) {
  const Attributes attributes{{"routine", "back end"}, {"text", text}, {"words", words}};
  return operands[0].graph().add(kExternal, operands, attributes, std::move(results)).results();
}

}  // namespace kiln::ops
