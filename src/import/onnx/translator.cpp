#include "import/onnx/translator.h"

#include <algorithm>

#include "import/onnx/operators/operators.h"
#include "import/onnx/schedule.h"
#include "onnx/schema.pb.h"

namespace kiln::onnx {
namespace {

/// The default domain has two names.
std::string domain_name(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

/// The operator's name, after its domain if that is not the default one.
std::string qualified_name(const proto::Node& node) {
  return domain_name(node.domain()).empty() ? node.operator_name() : cat(node.domain(), ".", node.operator_name());
}

}  // namespace

Translator::Translator(const proto::Model& model, const ModelFile& file, ExternalData& external, Graph& graph)
    : file_(file), external_(external), graph_(graph) {
  for (const proto::OperatorSet& set : model.operator_sets()) opsets_[domain_name(set.domain())] = set.version();
  if (opsets_.empty()) fail("the ONNX model is truncated or damaged: it names no opset");
}

Values Translator::translate(const proto::Graph& source, std::map<std::string, Value> given,
                             const std::vector<std::string>& outputs) {
  if (!source.sparse_weights().empty()) unsupported("sparse initializers are not supported");
  std::set<std::string> names;
  for (const auto& [name, value] : given) names.insert(name);
  const Schedule plan = schedule(source, names, outputs);

  Scope& scope = scopes_.emplace_back(Scope{std::move(given)});
  for (const proto::Tensor& weight : source.weights()) scope.weights[weight.name()] = &weight;
  for (const proto::Node* node : plan.nodes) translate_node(*node, plan.used);
  Values results;
  for (const std::string& name : outputs) {
    graph_.set_origins({name});
    results.push_back(find(name));
  }
  scopes_.pop_back();
  return results;
}

Value Translator::find(const std::string& name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (scope->values.contains(name)) return scope->values.at(name);
    if (scope->weights.contains(name)) {
      const Value weight = ops::constant(graph_, tensor(*scope->weights.at(name)));
      return scope->values[name] = weight;
    }
  }
  fail("the model has no tensor named ", quote(name));
}

void Translator::translate_node(const proto::Node& node, const std::set<std::string>& used) {
  const std::size_t depth = scopes_.size();
  Values results;
  try {
    graph_.set_origins({name_of(node)});
    results = convert(node, used);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kBadInput) {
      throw error.within(cat("node ", quote(name_of(node)), " (", describe_operator(node), ")"));
    }
    refusals_[{describe_operator(node), error.what()}].push_back(quote(name_of(node)));
    const auto* unbound = dynamic_cast<const Unbound*>(&error);
    if (!unbound) demands_.reset();
    if (demands_) demands_->add(unbound->demands());
    scopes_.resize(depth);
  }
  results.resize(node.outputs_size());
  // Where the user has cut the graph at one output of several, the input that stands for it stays.
  for (int i = 0; i < node.outputs_size(); ++i) scopes_.back().values.emplace(node.outputs(i), results[i]);
}

Values Translator::convert(const proto::Node& node, const std::set<std::string>& used) {
  const Operator* definition = find_operator(qualified_name(node));
  if (!definition) unsupported("this operator is not supported");
  const auto opset = opsets_.find(domain_name(node.domain()));
  if (opset == opsets_.end()) fail("the model names no opset for its domain");

  Values inputs;
  for (const std::string& name : node.inputs()) {
    inputs.push_back(name.empty() ? Value() : find(name));
    if (!name.empty() && !inputs.back()) return {};
  }
  Call call(*this, node, opset->second, std::move(inputs));
  Values results = definition->convert(call);
  call.expect_all_read();
  for (int i = results.size(); i < node.outputs_size(); ++i) {
    if (!node.outputs(i).empty() && used.contains(node.outputs(i))) unsupported("its output ", i, " is not supported");
  }
  return results;
}

std::string Translator::describe_operator(const proto::Node& node) const {
  const std::string quoted = quote(qualified_name(node));
  const std::string name = quoted.substr(1, quoted.size() - 2);
  const auto opset = opsets_.find(domain_name(node.domain()));
  return opset == opsets_.end() ? name : cat(name, ", opset ", opset->second);
}

void Translator::expect_all_supported() const {
  std::size_t count = 0;
  std::string lines;
  for (const auto& [refusal, names] : refusals_) {
    count += names.size();
    lines +=
        cat(names.size() == 1 ? "\n  node " : "\n  nodes ", join(names), " (", refusal.first, "): ", refusal.second);
  }
  if (count == 0) return;
  const std::string message =
      cat("the model has ", count, count == 1 ? " node" : " nodes", " that Kiln cannot import", lines);
  if (demands_) throw Unbound(message, *demands_);
  unsupported(message);
}

}  // namespace kiln::onnx
