#include "import/onnx/translator.h"

#include <algorithm>
#include "import/onnx/plugin_operators.h"
#include "plugins/registry.h"

#include "import/onnx/operators/operators.h"
#include "import/onnx/schedule.h"
#include "ir/limits.h"
#include "onnx/schema.pb.h"
#include "ops/named_weights.h"

namespace kiln::onnx {
namespace {

/// The operator's name, after its domain if that is not the default one.
std::string qualified_name(const proto::Node& node) {
  return domain_name(node.domain()).empty() ? node.operator_name() : cat(node.domain(), ".", node.operator_name());
}

bool is_used(const std::string& name, const std::set<std::string>& used) {
  return !name.empty() && used.contains(name);
}

/// Old exporters list a subgraph's weights after its inputs.
std::map<std::string, Item> name_arguments(const proto::Graph& graph, const Items& arguments) {
  int count = graph.inputs_size();
  const auto is_weight = [&](int i) {
    return std::ranges::count(graph.weights(), graph.inputs(i).name(), &proto::Tensor::name) > 0;
  };
  while (count > arguments.size() && is_weight(count - 1)) --count;
  if (count != arguments.size()) fail("its subgraph must have ", arguments.size(), " inputs, not ", count);
  std::map<std::string, Item> named;
  for (int i = 0; i < count; ++i) named[graph.inputs(i).name()] = arguments[i];
  return named;
}

}  // namespace

Translator::Translator(const proto::Model& model, const ModelFile& file, SideFiles& external)
    : file_(file), external_(external), functions_(model) {
  for (const proto::OperatorSet& set : model.operator_sets()) model_opsets_[domain_name(set.domain())] = set.version();
  if (model_opsets_.empty()) fail("the ONNX model is truncated or damaged: it names no opset");
}

Items Translator::translate(Draft& draft, const proto::Graph& source, std::map<std::string, Item> given,
                            const std::vector<std::string>& outputs) {
  return translate_in({&draft, model_opsets_, std::move(given)}, source, outputs);
}

Items Translator::translate_subgraph(Draft& draft, const proto::Graph& subgraph, const Items& arguments,
                                     const std::optional<Dim>& iteration) {
  Scope scope{&draft, scopes_.back().opsets, name_arguments(subgraph, arguments), iteration};
  Items results = translate_in(std::move(scope), subgraph, output_names(subgraph));
  if (std::ranges::any_of(results, std::logical_not())) throw Blocked();
  return results;
}

Shape Translator::iterations() const {
  Shape iterations;
  for (const Scope& scope : scopes_) {
    if (scope.iteration) iterations.push_back(*scope.iteration);
  }
  return iterations;
}

Items Translator::translate_in(Scope scope, const proto::Graph& source, const std::vector<std::string>& outputs) {
  if (!source.sparse_weights().empty()) unsupported("sparse initializers are not supported");
  if (scopes_.size() > kDeepestNesting)
    unsupported("subgraphs and functions nest more than ", kDeepestNesting, " deep");
  std::set<std::string> names;
  for (const auto& [name, item] : scope.items) names.insert(name);
  const Schedule plan = schedule(source, names, outputs);
  for (const proto::Tensor& weight : source.weights()) scope.weights[weight.name()] = &weight;

  Graph& graph = scope.draft->graph();
  Items results;
  scopes_.push_back(std::move(scope));
  try {
    for (const proto::Node* node : plan.nodes) translate_node(*node, plan.used);
    for (const std::string& name : outputs) {
      graph.set_origins({name});
      results.push_back(find(name));
    }
  } catch (const Error&) {
    scopes_.pop_back();
    throw;
  }
  scopes_.pop_back();
  return results;
}

Item Translator::find(const std::string& name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (scope->items.contains(name)) return scope->items.at(name);
    if (scope->weights.contains(name)) {
      const Value weight = ops::constant(scope->draft->graph(), tensor(*scope->weights.at(name)));
      // Two subgraphs may each have an initializer of one name.
      return scope->items[name] = std::next(scope) == scopes_.rend() ? ops::named_constant(weight, name) : weight;
    }
  }
  fail("the model has no tensor named ", quote(name));
}

void Translator::translate_node(const proto::Node& node, const std::set<std::string>& used) {
  Items results;
  try {
    scopes_.back().draft->graph().set_origins({name_of(node)});
    results = convert(node, used);
  } catch (const Blocked&) {
    refuse_unknown_operators_inside(node);
  } catch (const Error& error) {
    refuse(node, error);
  }
  results.resize(node.outputs_size());
  // Where the user has cut the graph at one output of several, the input that stands for it stays.
  for (int i = 0; i < node.outputs_size(); ++i) scopes_.back().items.emplace(node.outputs(i), results[i]);
}

bool Translator::is_known(const proto::Node& node) const {
  return functions_.find(node) || find_operator(qualified_name(node)) || plugins::find_operator(qualified_name(node));
}

Items Translator::convert(const proto::Node& node, const std::set<std::string>& used) {
  const proto::Function* function = functions_.find(node);
  const Operator* definition = find_operator(qualified_name(node));
  if (!is_known(node)) throw unknown_operator();

  Items inputs;
  for (const std::string& name : node.inputs()) {
    inputs.push_back(name.empty() ? Item() : find(name));
    if (!name.empty() && !inputs.back()) throw Blocked();
  }
  if (function) return call_function(*function, node, inputs, used);

  const Scope& scope = scopes_.back();
  const auto opset = scope.opsets.find(domain_name(node.domain()));
  if (opset == scope.opsets.end()) fail("the model names no opset for its domain");
  Call call(*this, *scope.draft, node, opset->second, std::move(inputs));
  Items results = definition ? definition->convert(call) : call_plugin(qualified_name(node), node, call);
  call.expect_all_read();
  for (int i = results.size(); i < node.outputs_size(); ++i) {
    if (is_used(node.outputs(i), used)) unsupported("its output ", i, " is not supported");
  }
  return results;
}

Items Translator::call_function(const proto::Function& function, const proto::Node& node, const Items& inputs,
                                const std::set<std::string>& used) {
  const proto::Graph body = functions_.instantiate(function, node);
  Items arguments;
  std::ranges::remove_copy_if(inputs, std::back_inserter(arguments), std::logical_not());
  Scope scope{scopes_.back().draft, model_opsets_, name_arguments(body, arguments)};
  for (const proto::OperatorSet& set : function.operator_sets())
    scope.opsets[domain_name(set.domain())] = set.version();

  std::vector<std::string> wanted;
  for (int i = 0; i < node.outputs_size(); ++i) {
    if (is_used(node.outputs(i), used)) wanted.push_back(body.outputs(i).name());
  }
  const Items found = translate_in(std::move(scope), body, wanted);
  Items results;
  auto next = found.begin();
  for (const std::string& name : node.outputs()) results.push_back(is_used(name, used) ? *next++ : Item());
  return results;
}

void Translator::refuse(const proto::Node& node, const Error& reason) {
  refusals_.add(name_of(node), describe_operator(node), reason);
}

void Translator::refuse_unknown_operators_inside(const proto::Node& node) {
  for (const proto::Attribute& attribute : node.attributes()) {
    for (const proto::Node& inner : attribute.graph().nodes()) {
      if (!is_known(inner)) refuse(inner, unknown_operator());
      refuse_unknown_operators_inside(inner);
    }
  }
}

std::string Translator::describe_operator(const proto::Node& node) const {
  const std::string name = qualified_name(node);
  const Opsets& opsets = scopes_.back().opsets;
  const auto opset = opsets.find(domain_name(node.domain()));
  return opset == opsets.end() ? name : cat(name, ", opset ", opset->second);
}

}  // namespace kiln::onnx
