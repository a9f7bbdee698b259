#include "ops/named_weights.h"

#include <algorithm>

#include "ops/registry.h"

namespace kiln::ops {
namespace {

const Op kVariable{.name = "variable", .arity = 2, .body = [](const Values& operands, const Attributes&) {
                     return Values{operands[0]};
                   }};

}  // namespace

Family weight_ops() { return {&kVariable}; }

Value named_weight(Value x, const WeightName& name) {
  if (!is_float(x.dtype()) && (!x->is(Primitive::kConstant) || x.rank() < 2)) return x;
  Attributes attributes = x->attributes;
  attributes.set("name", name.name);
  if (is_float(x.dtype())) attributes.set("parameter", Dim(name.is_parameter));
  return x.graph().add(*x->op, x->operands, attributes).result();
}

Value named_constant(Value x, const std::string& name) { return named_weight(x, {name, x.rank() > 0}); }

std::optional<WeightName> weight_name(const Node& node) {
  if (!node.attributes.has("parameter")) return std::nullopt;
  return WeightName{node.attributes.text("name"), node.attributes.integer("parameter") != 0};
}

std::optional<std::string> name_of_weight(const Node& node) {
  const bool is_named =
      node.attributes.has("parameter") || (node.is(Primitive::kConstant) && node.attributes.has("name"));
  return is_named ? std::optional(node.attributes.text("name")) : std::nullopt;
}

bool depends_on_parameter(Value x) {
  std::set<Value> seen{x};
  for (Values pending{x}; !pending.empty();) {
    const Node& node = pending.back().node();
    pending.pop_back();
    if (const std::optional<WeightName> name = weight_name(node); name && name->is_parameter) return true;
    std::ranges::copy_if(node.operands, std::back_inserter(pending),
                         [&](Value operand) { return seen.insert(operand).second; });
  }
  return false;
}

Attributes without_name(const Node& node) {
  Attributes attributes;
  for (const auto& [key, attribute] : node.attributes.entries()) {
    if (key != "name" && key != "parameter") attributes.set(key, attribute);
  }
  return attributes;
}

Value mark_variable(Value x, Value initial, const std::string& name) {
  return emit(kVariable, {x, initial}, {{"name", name}});
}

bool is_variable(const Node& node) { return node.op == &kVariable; }

}  // namespace kiln::ops
