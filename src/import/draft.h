// A graph that an importer is building, or a region inside one.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "import/evaluator.h"
#include "ops/control.h"
#include "ops/sequence_algorithms.h"

namespace kiln {

/// A model's subgraphs use the values round them freely, but a region sees only its operands. So a draft takes in each
/// outer value as it is first used, and `finish` makes a region whose inputs are in the order that its node needs.
class Draft {
 public:
  /// The outermost graph.
  explicit Draft(Graph& graph) : graph_(graph) {}
  /// A region of a node that is to be added to `outer`. It may also be dropped.
  static Draft inside(Draft& outer) { return {outer, std::make_unique<Graph>(outer.graph().sibling())}; }

  Graph& graph() const { return graph_; }
  Evaluator& evaluator() { return evaluator_; }

  /// `x`, which may belong to a graph further out, as a value of this one. Weights and shape arithmetic are built
  /// again, so that they are as well known here as there.
  Value local(Value x);
  Values local(Values values);
  /// The outermost draft that can see all of `values`. Work on them that is done there is not repeated by a loop.
  Draft& outermost_with(const Values& values);

  /// Fails the run unless the bool scalar `condition` is true, or at once if it cannot be.
  void require(Value condition, const ops::Message& message);
  /// Refuses the model since `x`, which `subject` describes, is not known when compiling. It says what to bind.
  [[noreturn]] void demand(Value x, const std::string& subject);

  /// An input for what a loop carries. Each extent that varies gets a symbol in `varying`.
  Value add_carried(DType dtype, const ops::Outline& outline);
  const Shape& varying() const { return varying_; }
  /// Whether `extent` means something outside.
  bool is_outer(const Dim& extent) const;

  /// The values of the graph round this one that it needs as operands.
  std::set<Value> captured() const;
  /// The region that takes what is carried and then `operands`, which include all that is captured.
  Region finish(const std::set<Value>& operands, const Values& results) const;

 private:
  Draft(Draft& outer, std::unique_ptr<Graph> graph) : outer_(&outer), own_(std::move(graph)), graph_(*own_) {}

  std::set<std::string> inputs_behind(Value x) const;
  bool needs_no_data(Value x);
  Value rebuild(Value x);

  Draft* outer_ = nullptr;
  std::unique_ptr<Graph> own_;
  Graph& graph_;
  Evaluator evaluator_;
  std::vector<bool> needs_no_data_;  // by node, as far as has been asked
  std::map<Value, Value> rebuilt_;   // both by the value in `outer_`
  std::map<Value, Value> captured_;
  Values carried_;
  Shape varying_;
};

}  // namespace kiln
