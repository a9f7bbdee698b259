#include "import/onnx/schedule.h"

#include <algorithm>
#include <map>

#include "onnx/schema.pb.h"
#include "support/error.h"

namespace kiln::onnx {
namespace {

std::set<std::string> names_read(const proto::Node& node);

/// What a subgraph reads from the graphs round it.
std::set<std::string> outer_names(const proto::Graph& graph) {
  std::set<std::string> names;
  for (const proto::Declaration& output : graph.outputs()) names.insert(output.name());
  for (const proto::Node& node : graph.nodes()) names.merge(names_read(node));
  for (const proto::Declaration& input : graph.inputs()) names.erase(input.name());
  for (const proto::Tensor& weight : graph.weights()) names.erase(weight.name());
  for (const proto::Node& node : graph.nodes()) {
    for (const std::string& name : node.outputs()) names.erase(name);
  }
  return names;
}

std::set<std::string> names_read(const proto::Node& node) {
  std::set<std::string> names(node.inputs().begin(), node.inputs().end());
  for (const proto::Attribute& attribute : node.attributes()) names.merge(outer_names(attribute.graph()));
  return names;
}

using Producers = std::map<std::string, int>;

Producers find_producers(const proto::Graph& graph, const std::set<std::string>& given) {
  Producers producers;
  for (int position = 0; position < graph.nodes_size(); ++position) {
    for (const std::string& name : graph.nodes(position).outputs()) {
      if (name.empty() || given.contains(name)) continue;
      if (!producers.emplace(name, position).second) fail("the tensor ", quote(name), " is computed twice");
    }
  }
  return producers;
}

/// The positions of the nodes that are needed, each with those of the nodes that it reads.
using Dependencies = std::map<int, std::set<int>>;

std::vector<const proto::Node*> sorted(const proto::Graph& graph, Dependencies waiting) {
  std::map<int, std::vector<int>> readers;
  std::set<int> ready;
  for (const auto& [position, sources] : waiting) {
    for (const int source : sources) readers[source].push_back(position);
    if (sources.empty()) ready.insert(position);
  }
  std::vector<const proto::Node*> nodes;
  while (!ready.empty()) {
    const int position = ready.extract(ready.begin()).value();
    nodes.push_back(&graph.nodes(position));
    waiting.erase(position);
    for (const int reader : readers[position]) {
      waiting[reader].erase(position);
      if (waiting[reader].empty()) ready.insert(reader);
    }
  }
  if (!waiting.empty()) fail("node ", quote(name_of(graph.nodes(waiting.begin()->first))), " depends on a cycle");
  return nodes;
}

}  // namespace

Schedule schedule(const proto::Graph& graph, const std::set<std::string>& given,
                  const std::vector<std::string>& outputs) {
  const Producers producers = find_producers(graph, given);
  std::set<std::string> used(outputs.begin(), outputs.end());
  Dependencies dependencies;
  for (std::vector<std::string> pending = outputs; !pending.empty();) {
    const auto producer = producers.find(pending.back());
    pending.pop_back();
    if (producer == producers.end() || dependencies.contains(producer->second)) continue;
    std::set<int>& sources = dependencies[producer->second];
    for (const std::string& name : names_read(graph.nodes(producer->second))) {
      if (producers.contains(name)) sources.insert(producers.at(name));
      if (used.insert(name).second) pending.push_back(name);
    }
  }
  return {sorted(graph, std::move(dependencies)), std::move(used)};
}

std::vector<std::string> output_names(const proto::Graph& graph) {
  std::vector<std::string> names;
  for (const proto::Declaration& output : graph.outputs()) names.push_back(output.name());
  return names;
}

const std::string& name_of(const proto::Node& node) {
  return node.name().empty() && !node.outputs().empty() ? node.outputs(0) : node.name();
}

}  // namespace kiln::onnx
