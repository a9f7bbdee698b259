#include "import/tensorflow/network.h"

#include <algorithm>
#include <charconv>

#include "import/tensorflow/output_names.h"
#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

/// Takes a last ":" and the number after it off `name`.
std::optional<int> take_number(std::string& name) {
  const std::size_t colon = name.rfind(':');
  if (colon == std::string::npos) return std::nullopt;
  std::uint16_t number = 0;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + colon + 1, last, number);
  if (error != std::errc() || end != last) return std::nullopt;
  name.resize(colon);
  return number;
}

std::string kind_of(const proto::NodeDef& node) {
  for (const char* kind : {"Switch", "Merge", "Enter", "Exit", "NextIteration", "Identity"}) {
    if (node.op().starts_with("Ref") && node.op().substr(3) == kind) return kind;
  }
  return node.op();
}

int result_position(const proto::Function& function, const std::string& name) {
  const auto& results = function.signature().output_arg();
  const auto found = std::ranges::find_if(results, [&](const auto& result) { return result.name() == name; });
  if (found == results.end()) fail("the function ", quote(function.signature().name()), " has no result ", quote(name));
  return static_cast<int>(found - results.begin());
}

}  // namespace

Ids sources_of(const Edges& edges) {
  Ids sources(edges.size());
  std::ranges::transform(edges, sources.begin(), &Edge::from);
  return sources;
}

Ids Operation::needs() const {
  Ids all = sources_of(inputs);
  all.insert(all.end(), after.begin(), after.end());
  return all;
}

Network::Network(const proto::GraphDef& graph) {
  for (const proto::NodeDef& node : graph.node()) add(node.name(), &node);
  connect([&](std::string name) {
    const int output = take_number(name).value_or(0);
    return Edge{id_of(name), output};
  });
}

Network::Network(const proto::Function& function, const Functions& others) {
  for (const auto& argument : function.signature().input_arg()) add(argument.name(), nullptr);
  for (const proto::NodeDef& node : function.node_def()) add(node.name(), &node);
  connect([&](const std::string& name) { return edge_in_function(name, others); });
  for (const auto& result : function.signature().output_arg()) {
    const auto found = std::ranges::find(function.ret(), result.name(), &proto::Function::Result::key);
    if (found == function.ret().end()) fail("a function does not give its result ", quote(result.name()));
    results_.push_back(edge_in_function(found->value(), others));
  }
  for (const auto& effect : function.control_ret()) effects_.push_back(id_of(effect.value()));
  // A function of version 1 lists no effects, and runs its assignments all the same.
  for (Id id = 0; id < size() && function.control_ret().empty(); ++id) {
    const std::string& kind = operations_[id].kind;
    if (kind.starts_with("Assign") || (kind.starts_with("Resource") && !kind.starts_with("ResourceGather")))
      effects_.push_back(id);
  }
  // A map's entries come in any order, and the same model is to give the same graph.
  std::ranges::sort(effects_);
}

void Network::add(const std::string& name, const proto::NodeDef* node) {
  if (!ids_.emplace(name, size()).second) fail("there are two nodes named ", quote(name));
  operations_.push_back({name, node ? kind_of(*node) : "", node});
}

void Network::connect(const std::function<Edge(const std::string&)>& edge_named) {
  for (Operation& operation : operations_) {
    if (!operation.node) continue;
    for (const std::string& input : operation.node->input()) {
      if (input.starts_with('^')) {
        operation.after.push_back(id_of(input.substr(1)));
      } else {
        operation.inputs.push_back(edge_named(input));
      }
    }
  }
}

Id Network::id_of(const std::string& name) const {
  const auto found = ids_.find(name);
  if (found == ids_.end())
    fail("the graph is truncated or damaged: it reads ", quote(name), ", which it does not have");
  return found->second;
}

/// An argument is "name", and anything else "node:output:position", where the output is one that its operator declares.
Edge Network::edge_in_function(const std::string& name, const Functions& others) const {
  std::string rest = name;
  const int position = take_number(rest).value_or(0);
  const std::size_t colon = rest.rfind(':');
  const Id from = id_of(rest.substr(0, colon));
  const proto::NodeDef* node = operations_[from].node;
  if (colon == std::string::npos || !node) return {from, position};
  const std::string output = rest.substr(colon + 1);
  const auto called = others.find(node->op());
  const int first = called == others.end() ? output_position(*node, output) : result_position(*called->second, output);
  return {from, first + position};
}

std::optional<Edge> Network::find(const std::string& name) const {
  std::string node = name;
  const int output = take_number(node).value_or(0);
  const auto found = ids_.find(node);
  return found == ids_.end() ? std::nullopt : std::optional(Edge{found->second, output});
}

Id Network::cut(Edge edge) {
  const Id given = size();
  const std::string name = operations_[edge.from].name;
  if (!cuts_.emplace(edge, given).second) fail("two inputs stand for one tensor of ", quote(name));
  for (Operation& operation : operations_) {
    std::ranges::replace(operation.inputs, edge, Edge{given});
    std::ranges::replace(operation.after, edge.from, given);
  }
  operations_.push_back({name});
  return given;
}

Ids in_order(const Network& network, const Ids& roots, const std::function<Ids(Id)>& needs) {
  struct Visit {
    Id id;
    bool is_leaving;
  };
  std::vector<Visit> visits;
  const auto plan = [&](const Ids& ids) {
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) visits.push_back({*id, false});
  };
  std::unordered_map<Id, bool> is_done;
  Ids order;
  for (plan(roots); !visits.empty();) {
    const auto [id, is_leaving] = visits.back();
    visits.pop_back();
    if (is_leaving) {
      is_done[id] = true;
      order.push_back(id);
    } else if (is_done.emplace(id, false).second) {
      visits.push_back({id, true});
      plan(needs(id));
    } else if (!is_done[id]) {
      fail("the graph has a cycle, through the node ", quote(network[id].name));
    }
  }
  return order;
}

}  // namespace kiln::tensorflow
