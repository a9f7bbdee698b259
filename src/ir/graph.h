// The graph IR: pure SSA, typed as it is built. A pass builds a new graph instead of changing one.
#pragma once

#include <compare>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/attributes.h"
#include "ir/op.h"
#include "ir/shared.h"

namespace kiln {

struct Type {
  DType dtype;
  Shape shape;

  bool operator==(const Type&) const = default;
};
std::string to_string(const Type& type);

/// The nodes of the source model that a node came from.
using Origins = std::set<std::string>;

/// One result of a node. It is valid for as long as its graph.
class Value {
 public:
  Value() = default;
  Value(const Node& node, int index) : node_(&node), index_(index) {}

  explicit operator bool() const { return node_ != nullptr; }
  const Node& node() const { return *node_; }
  const Node* operator->() const { return node_; }
  int index() const { return index_; }
  Graph& graph() const;

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  std::int64_t rank() const { return shape().size(); }
  /// The extent of an axis. A negative one counts from the end.
  const Dim& dim(std::int64_t axis) const;

  bool operator==(const Value&) const = default;
  /// By position in the graph, so that ordered containers are the same from run to run.
  std::strong_ordering operator<=>(const Value& other) const;

 private:
  const Node* node_ = nullptr;
  int index_ = 0;
};

struct Node {
  const Op* op;
  Values operands;
  Attributes attributes;
  Shared<std::vector<Type>> types;
  Shared<Origins> origins;
  Graph* graph;
  int id;  // its position in the graph

  bool is(Primitive primitive) const { return op->primitive == primitive; }
  bool is(Function function) const { return op->function == function; }
  Value result(int index = 0) const { return {*this, index}; }
  Values results() const;
  Factors factors() const { return op->factors(*this); }
  /// The symbols whose values this node finds as it runs: its attribute `defines`, if it has one.
  Shape defined_symbols() const;
  /// The names of the symbols in its types, attributes and regions.
  std::set<std::string> mentioned_symbols() const;
};

class Graph {
 public:
  struct Input {
    std::string name;
    Value value;
  };
  struct Output {
    std::string name;
    Value value;
    /// The input whose buffer it overwrites.
    std::optional<int> alias;
  };

  Graph();
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  /// An empty graph for a region or a rewrite of this one. Their fresh symbols never clash.
  Graph sibling() const;

  Value add_input(std::string name, Type type);
  void add_output(std::string name, Value value, std::optional<int> alias = {});

  /// Adds a node and infers its types. `declared` is for the ops whose types their operands do not decide.
  const Node& add(const Op& op, Values operands, Attributes attributes = {}, std::vector<Type> declared = {});
  /// Adds a node like one of another graph, but on `operands`.
  const Node& add_like(const Node& node, Values operands);

  /// Sets the origins of the nodes that are added from now on.
  void set_origins(Shared<Origins> origins) { origins_ = std::move(origins); }
  /// Records that `node` now also stands for `origins`.
  void merge_origins(const Node& node, const Origins& origins);

  /// A symbol that nothing else has, named after `hint`.
  Dim fresh_symbol(const std::string& hint);

  /// Operands come before their users, and a symbol's definition before its uses.
  const std::vector<const Node*>& nodes() const { return nodes_; }
  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }

 private:
  const Node& append(Node node);

  std::deque<Node> storage_;
  std::vector<const Node*> nodes_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  Shared<Origins> origins_;
  std::shared_ptr<std::set<std::string>> symbol_names_;
};

/// Checks `node` against its op, and gives the types of its results.
std::vector<Type> infer_types(const Node& node);

/// `axis` of a tensor of that rank, counted from the start. Fails if there is none.
std::int64_t normalize_axis(std::int64_t axis, std::int64_t rank);

}  // namespace kiln
