// How a pass builds its result: node by node, in order, into a new graph.
#pragma once

#include <functional>
#include <vector>

#include "ir/graph.h"

namespace kiln::passes {

using Pass = std::function<Graph(const Graph&)>;

/// The graph being built, and what stands in it for each value of the source.
class Rewriter {
 public:
  /// Gives what stands for the results of a node of the source, with their types, or nothing to drop the node. What it
  /// adds has that node's origins and takes its place, so it comes after every check that the node came after.
  using Visit = std::function<Values(Rewriter& rewriter, const Node& node)>;

  Graph& graph() { return graph_; }
  /// What stands for the operands of a node of the source.
  Values operands(const Node& node) const;
  /// Adds a node of the source as it is, but for its regions, which go through the pass.
  const Node& copy(const Node& node);

 private:
  friend Graph rewrite(const Graph& source, const Pass& pass, const Visit& visit);
  Rewriter(const Graph& source, const Pass& pass);

  Value replacement(Value value) const { return replacements_[value->id].at(value.index()); }

  Graph graph_;
  const Pass& pass_;
  std::vector<Values> replacements_;
};

/// A graph with the signature of `source`, whose other nodes come from `visit`. `pass` is the pass that is calling.
Graph rewrite(const Graph& source, const Pass& pass, const Rewriter::Visit& visit);

Graph copy_of(const Graph& graph);

/// Adds the nodes of `source` to `graph`, where `inputs` stand for its inputs. Gives what stands for its outputs.
Values copy_into(Graph& graph, const Graph& source, const Values& inputs);
/// `graph`, with only those of its outputs.
Graph with_outputs(const Graph& graph, const std::vector<Graph::Output>& outputs);

/// Gives the nodes that are added next the origins of both, for a rewrite that merges them.
void merge_next_origins(const Node& a, const Node& b);

}  // namespace kiln::passes
