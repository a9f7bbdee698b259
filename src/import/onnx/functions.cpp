#include "import/onnx/functions.h"

#include <algorithm>
#include <optional>
#include <set>

#include "import/onnx/schedule.h"
#include "ir/limits.h"
#include "onnx/schema.pb.h"
#include "support/error.h"

namespace kiln::onnx {
namespace {

void expect_within_limit(std::int64_t nodes) {
  if (nodes > kMostOperations) unsupported("the model expands to more than ", kMostOperations, " operations");
}

std::int64_t count_nodes(const proto::Graph& graph) {
  std::int64_t total = graph.nodes_size();
  for (const proto::Node& node : graph.nodes()) {
    for (const proto::Attribute& attribute : node.attributes()) total += count_nodes(attribute.graph());
  }
  return total;
}

/// Counts nodes as if every call were inlined, but visits each function once.
class Expansion {
 public:
  explicit Expansion(const Functions& functions) : functions_(functions) {}

  std::int64_t size_of(const auto& nodes, int depth) {
    if (depth > kDeepestNesting && !nodes.empty())
      unsupported("subgraphs and functions nest more than ", kDeepestNesting, " deep");
    std::int64_t total = 0;
    for (const proto::Node& node : nodes) {
      const proto::Function* callee = functions_.find(node);
      total += 1 + (callee != nullptr ? size_of(*callee, depth + 1) : 0);
      for (const proto::Attribute& attribute : node.attributes())
        total += size_of(attribute.graph().nodes(), depth + 1);
      expect_within_limit(total);
    }
    return total;
  }

  std::int64_t size_of(const proto::Function& function, int depth) {
    const auto [known, is_new] = sizes_.try_emplace(&function);
    if (is_new) {
      std::int64_t total = size_of(function.nodes(), depth);
      for (const proto::Attribute& fallback : function.defaults())
        total += size_of(fallback.graph().nodes(), depth + 1);
      known->second = total;
    }
    if (!known->second) fail("the function ", quote(function.name()), " calls itself, which ONNX forbids");
    return *known->second;
  }

 private:
  const Functions& functions_;
  /// None while it is being counted.
  std::map<const proto::Function*, std::optional<std::int64_t>> sizes_;
};

/// Rewrites a copy of a function's body for one call.
class Instance {
 public:
  Instance(const proto::Function& function, const proto::Node& call, std::int64_t& nodes)
      : prefix_(name_of(call) + "/"), nodes_(nodes) {
    for (int i = 0; i < function.inputs_size(); ++i) {
      if (i >= call.inputs_size() || call.inputs(i).empty()) absent_.insert(function.inputs(i));
    }
    for (const proto::Attribute& fallback : function.defaults()) attributes_[fallback.name()] = &fallback;
    for (const proto::Attribute& given : call.attributes()) {
      if (!attributes_.contains(given.name()) && std::ranges::count(function.attribute_names(), given.name()) == 0) {
        fail("the function has no attribute ", quote(given.name()));
      }
      attributes_[given.name()] = &given;
    }
  }

  std::string renamed(const std::string& name) const {
    return name.empty() || absent_.contains(name) ? "" : prefix_ + name;
  }

  void rewrite(proto::Graph& graph) const {
    for (proto::Tensor& weight : *graph.mutable_weights()) weight.set_name(renamed(weight.name()));
    for (proto::Declaration& input : *graph.mutable_inputs()) input.set_name(renamed(input.name()));
    for (proto::Declaration& output : *graph.mutable_outputs()) output.set_name(renamed(output.name()));
    for (proto::Node& node : *graph.mutable_nodes()) rewrite(node);
  }

 private:
  void rewrite(proto::Node& node) const {
    if (!node.name().empty()) node.set_name(prefix_ + node.name());
    for (std::string& name : *node.mutable_inputs()) name = renamed(name);
    for (std::string& name : *node.mutable_outputs()) name = renamed(name);
    google::protobuf::RepeatedPtrField<proto::Attribute> attributes;
    attributes.Swap(node.mutable_attributes());
    for (proto::Attribute& attribute : attributes) {
      if (attribute.reference().empty()) {
        if (attribute.has_graph()) rewrite(*attribute.mutable_graph());
        *node.add_attributes() = std::move(attribute);
      } else if (const auto given = attributes_.find(attribute.reference()); given != attributes_.end()) {
        expect_within_limit(nodes_ += count_nodes(given->second->graph()));
        (*node.add_attributes() = *given->second).set_name(attribute.name());
      }
    }
  }

  std::string prefix_;
  std::int64_t& nodes_;
  std::set<std::string> absent_;
  std::map<std::string, const proto::Attribute*> attributes_;
};

}  // namespace

std::string domain_name(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

Functions::Functions(const proto::Model& model) {
  for (const proto::Function& function : model.functions()) {
    const std::tuple key(domain_name(function.domain()), function.name(), function.overload());
    if (!by_domain_name_and_overload_.emplace(key, &function).second) {
      fail("the function ", quote(function.name()), " is defined twice");
    }
  }
  Expansion expansion(*this);
  expansion.size_of(model.graph().nodes(), 0);
  for (const proto::Function& function : model.functions()) expansion.size_of(function, 0);
}

const proto::Function* Functions::find(const proto::Node& node) const {
  const auto found =
      by_domain_name_and_overload_.find({domain_name(node.domain()), node.operator_name(), node.overload()});
  return found == by_domain_name_and_overload_.end() ? nullptr : found->second;
}

proto::Graph Functions::instantiate(const proto::Function& function, const proto::Node& call) {
  if (call.inputs_size() > function.inputs_size() || call.outputs_size() > function.outputs_size()) {
    fail("it has ", call.inputs_size(), " inputs and ", call.outputs_size(), " outputs, but its function has ",
         function.inputs_size(), " and ", function.outputs_size());
  }
  proto::Graph body;
  *body.mutable_nodes() = function.nodes();
  for (int i = 0; i < call.inputs_size(); ++i) {
    if (!call.inputs(i).empty()) body.add_inputs()->set_name(function.inputs(i));
  }
  for (const std::string& name : function.outputs()) body.add_outputs()->set_name(name);
  Instance(function, call, passed_nodes_).rewrite(body);
  return body;
}

}  // namespace kiln::onnx
