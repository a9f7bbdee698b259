// The nodes of a graph or of a function, with the names of their inputs resolved.
#pragma once

#include <compare>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "import/tensorflow/parse.h"

namespace kiln::tensorflow {

/// The position of an operation in its network.
using Id = int;
using Ids = std::vector<Id>;

/// One output of an operation.
struct Edge {
  Id from = 0;
  int output = 0;

  auto operator<=>(const Edge&) const = default;
};
using Edges = std::vector<Edge>;

struct Operation {
  std::string name;
  /// Its operator. That of Switch, Merge and their kin is without "Ref".
  std::string kind;
  /// Null for what is given from outside: an argument, or an input.
  const proto::NodeDef* node = nullptr;
  Edges inputs;
  /// Its control inputs.
  Ids after;

  /// The operations behind both kinds of input.
  Ids needs() const;
};

using Functions = std::map<std::string, const proto::Function*>;

class Network {
 public:
  explicit Network(const proto::GraphDef& graph);
  /// Its arguments are the first operations. Each of `others` may be an operator in it.
  Network(const proto::Function& function, const Functions& others);

  const Operation& operator[](Id id) const { return operations_[id]; }
  Id size() const { return static_cast<Id>(operations_.size()); }

  /// A tensor as a user or a signature names it: "node" or "node:1".
  std::optional<Edge> find(const std::string& name) const;
  /// Puts a given operation in the place of a tensor, for all that read it.
  Id cut(Edge edge);
  /// What is in the place of a tensor.
  Edge resolve(Edge edge) const { return cuts_.contains(edge) ? Edge{cuts_.at(edge)} : edge; }

  /// Of a function: what it returns, and what it must run besides.
  const Edges& results() const { return results_; }
  const Ids& effects() const { return effects_; }

 private:
  void add(const std::string& name, const proto::NodeDef* node);
  void connect(const std::function<Edge(const std::string&)>& edge_named);
  Id id_of(const std::string& name) const;
  Edge edge_in_function(const std::string& name, const Functions& others) const;

  std::vector<Operation> operations_;
  std::unordered_map<std::string, Id> ids_;
  std::map<Edge, Id> cuts_;
  Edges results_;
  Ids effects_;
};

Ids sources_of(const Edges& edges);

/// All that `roots` need, each after what it needs itself. It does not recurse, since graphs are deep. Fails on a
/// cycle.
Ids in_order(const Network& network, const Ids& roots, const std::function<Ids(Id)>& needs);

}  // namespace kiln::tensorflow
