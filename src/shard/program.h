// A graph as sharding sees it: tasks, and the choices that a plan makes for them.
//
// Only some nodes are tasks, whose results are stored and may be sent. The others (weights, views, pads, and maps of
// one stored value) have no split of their own. Each task computes the part of them that it needs. So a halo is just a
// larger part of a stored value, and nothing that is broadcast or unfolded is ever sent.
#pragma once

#include <map>

#include "shard/request.h"
#include "shard/rule.h"

namespace kiln::shard {

/// By the id of a node.
using Rules = std::vector<Rule>;

struct Task {
  const Node* node;
  /// The nodes that it computes for itself, last first.
  std::vector<const Node*> inlined;
  /// The results of other tasks that it or those read.
  Values sources;
  /// The variable that is its strategy.
  int strategy;
};

/// One choice of a plan: a task's strategy, or the layout in which its result is kept for its readers.
struct Variable {
  const Node* node;
  /// For a layout, which result it is of.
  std::optional<int> result;
  /// Empty, or the name of the annotation that fixes its slices.
  std::string annotation;
};

class Program {
 public:
  Program(const Graph& source, const Request& request);

  const Graph& graph() const { return graph_; }
  const Request& request() const { return request_; }
  const std::vector<Task>& tasks() const { return tasks_; }
  const Task& task_of(const Node& node) const { return tasks_[task_numbers_[node.id]]; }
  const std::vector<Variable>& variables() const { return variables_; }
  /// A result that has no such variable is kept as its task's strategy leaves it.
  std::optional<int> layout_variable(Value result) const;

  const Rules& rules() const { return rules_; }
  /// With a number for every symbol, for estimates.
  const Rules& sized_rules() const { return sized_rules_; }
  /// The numbers that those have for the symbols of the inputs.
  std::map<std::string, std::int64_t> expected_sizes() const;
  /// Whether `node` is inlined, and depends on no task.
  bool is_weight(const Node& node) const { return weights_[node.id]; }
  /// What the source called a constant. Empty if it had no name.
  std::string weight_name(const Node& constant) const;

 private:
  void derive_rules();
  void form_tasks();
  void add_task(const Node& node);
  void add_variables();

  Request request_;
  Graph graph_;
  std::map<const std::byte*, std::string> weight_names_;  // the passes drop them
  Rules rules_;
  Rules sized_rules_;
  std::vector<bool> weights_;
  std::vector<int> task_numbers_;  // -1 for a node that is inlined
  std::vector<Task> tasks_;
  std::vector<Variable> variables_;
  std::map<Value, int> layout_variables_;
};

/// What the ranges `part` of a task's factors need of its sources and of its inlined nodes. It may need none of some.
using Needs = std::map<Value, Box>;
Needs needs_of(const Task& task, const Box& part, const Rules& rules);

}  // namespace kiln::shard
