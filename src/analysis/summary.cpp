#include "analysis/summary.h"

#include <algorithm>

#include "ir/estimates.h"
#include "ops/named_weights.h"
#include "ops/ports.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "support/text.h"

namespace kiln::analysis {
namespace {

constexpr const char* kMain = "main";

/// A float's last byte has its sign, which a zero may have.
std::int64_t zeros_in(const Tensor& tensor) {
  const std::int64_t width = size_of(tensor.dtype());
  const std::byte last_mask{static_cast<unsigned char>(is_float(tensor.dtype()) && width > 1 ? 0x7F : 0xFF)};
  std::int64_t zeros = 0;
  for (const std::byte* element = tensor.bytes().data(); element != std::to_address(tensor.bytes().end());
       element += width) {
    std::byte bits = element[width - 1] & last_mask;
    for (std::int64_t i = 0; i < width - 1; ++i) bits |= element[i];
    zeros += bits == std::byte{};
  }
  return zeros;
}

std::int64_t at_unit_sizes(const Dim& dim) {
  return substitute(dim, [](const Atom&) { return Dim(1); }).value();
}

Dim own_products(const Node& node) {
  if (node.is(Primitive::kContract)) return product(node.factors().parallel) * product(node.factors().reduced);
  if (!node.is(Primitive::kSparseProduct)) return 0;
  const Value table = node.operands.back();
  return product(node.operands[0].shape()) * table.dim(0) * table.dim(3);
}

class Walk {
 public:
  explicit Walk(Summary& summary) : summary_(summary) {}

  /// Gives the multiply-accumulates of each node. The model's own graphs are those outside any composite.
  std::vector<Dim> visit(const Graph& graph, const std::string& caller, bool is_own) {
    std::vector<Dim> products;
    passes::Weights known;
    for (const Node* node : graph.nodes()) {
      const bool is_folded = !node->types.empty() && known.contains(node->result());
      if (is_own && node->is(Primitive::kConstant)) add_weight(*node);
      const bool has_variable = !std::ranges::all_of(node->operands, [&](Value x) { return known.contains(x); });
      if (is_own && has_variable) ++summary_.operators[std::string(node->op->name)];
      products.push_back(is_folded ? 0 : visit(*node, caller, is_own));
    }
    return products;
  }

 private:
  Dim visit(const Node& node, const std::string& caller, bool is_own) {
    note_features(node);
    const auto vanishes = [](const Dim& size) { return !size.is_constant() && at_unit_sizes(size) < 1; };
    if (node.is(Primitive::kWindow) && std::ranges::any_of(node.types[0].shape, vanishes))
      summary_.has_unit_sizes = false;
    const auto call = [&](const std::string& callee, const Graph& body, bool is_body_own) {
      ++summary_.calls[caller][callee];
      Dim total;
      for (const Dim& each : visit(body, callee, is_body_own)) total = total + each;
      return total;
    };
    if (node.op->body) {
      Graph body = node.graph->sibling();
      Values operands;
      for (const Value& operand : node.operands) operands.push_back(body.add_input("", operand.type()));
      node.op->body(operands, node.attributes);
      return call(std::string(node.op->name), body, false);
    }
    Dim most = own_products(node);
    for (const auto& [name, attribute] : node.attributes.entries()) {
      const auto* region = std::get_if<Region>(&attribute.value);
      if (region == nullptr) continue;
      const Dim own = call(cat(node.op->name, ".", name), **region, is_own);
      if (own != 0 && (most == 0 || typical(own) > typical(most))) most = own;
    }
    return most;
  }

  void add_weight(const Node& constant) {
    const Tensor& tensor = constant.attributes.tensor("value");
    const bool is_shape = tensor.dtype() == DType::kInt64 && constant.types[0].shape.size() == 1;
    // Each region that uses a weight has a node for it.
    if (tensor.size() < 2 || is_shape || !counted_.emplace(tensor.bytes().data(), tensor.size()).second) return;
    summary_.weights.push_back({ops::name_of_weight(constant).value_or(join(constant.origins)),
                                to_string(constant.types[0]), tensor.size(), std::ssize(tensor.bytes()),
                                zeros_in(tensor)});
    summary_.features.insert(to_string(tensor.dtype()));
  }

  void note_features(const Node& node) {
    const auto note = [&](bool is_used, const char* feature) {
      if (is_used) summary_.features.emplace(feature);
    };
    note(node.is(Primitive::kIf), "branches");
    note(node.is(Primitive::kWhile), "loops");
    note(node.is(Primitive::kCheck), "run-time checks");
    note(node.is(Primitive::kSparseProduct), "sparse products");
    note(!node.defined_symbols().empty(), "sizes that depend on data");
    if (node.attributes.has("routine"))
      summary_.features.insert(cat("routine ", quote(node.attributes.text("routine"))));
  }

  Summary& summary_;
  std::set<std::pair<const std::byte*, std::int64_t>> counted_;
};

void note_ports(const Graph& graph, std::set<std::string>& features) {
  const auto note = [&](Value x, const std::optional<ops::Companion>& companion) {
    features.insert(to_string(x.dtype()));
    if (companion) features.emplace(companion->role == ops::Companion::Role::kShapes ? "sequences" : "optionals");
  };
  for (const auto& [name, value] : graph.inputs()) {
    note(value, ops::input_companion(value));
    if (!is_static(value.shape())) features.emplace("open sizes");
  }
  for (const auto& [name, value, alias] : graph.outputs()) {
    note(value, ops::output_companion(value));
    if (ops::output_state(value)) features.emplace("state");
    if (alias) features.emplace("updates in place");
  }
}

}  // namespace

Weight Summary::all_weights() const {
  Weight all;
  for (const Weight& each : weights)
    all = {"", "", all.elements + each.elements, all.bytes + each.bytes, all.zeros + each.zeros};
  return all;
}

std::optional<std::int64_t> Summary::count(const Dim& dim) const {
  return has_unit_sizes || dim.is_constant() ? std::optional(at_unit_sizes(dim)) : std::nullopt;
}

Summary summarize(const Graph& given) {
  const Graph graph = passes::remove_dead_code(given);
  Summary summary;
  note_ports(graph, summary.features);
  const std::vector<Dim> products = Walk(summary).visit(graph, kMain, true);
  for (const Dim& each : products) summary.multiply_accumulates = summary.multiply_accumulates + each;
  summary.layers = layers_of(graph, products);
  summary.depth = depth_of(summary.layers);
  return summary;
}

}  // namespace kiln::analysis
