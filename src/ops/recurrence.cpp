#include "ops/recurrence.h"

#include <map>

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

/// The values that a region takes from the graph round it.
class Closure {
 public:
  explicit Closure(Graph& region) : region_(region) {}

  Value capture(Value outer) {
    if (const auto found = inner_.find(outer); found != inner_.end()) return found->second;
    if (!is_constant(outer.node())) {
      operands_.push_back(outer);
      return inner_[outer] = region_.add_input(cat("outer", operands_.size()), outer.type());
    }
    Values operands;
    for (const Value& operand : outer->operands) operands.push_back(capture(operand));
    return inner_[outer] = region_.add_like(outer.node(), operands).result(outer.index());
  }

  const Values& operands() const { return operands_; }

 private:
  /// Whether folding will make a constant of it, so that a copy in the region costs nothing in each round.
  bool is_constant(const Node& node) {
    if (node.is(Primitive::kConstant)) return true;
    if (const auto found = constant_.find(&node); found != constant_.end()) return found->second;
    bool constant = !node.operands.empty() && node.types.size() == 1 && node.mentioned_symbols().empty();
    for (const Value& operand : node.operands) constant = constant && is_constant(operand.node());
    return constant_[&node] = constant;
  }

  Graph& region_;
  Values operands_;
  std::map<Value, Value> inner_;
  std::map<const Node*, bool> constant_;
};

Values single_step(const Recurrence& recurrence, const Step& step) {
  Values elements;
  for (const Value& sequence : recurrence.sequences) elements.push_back(squeeze(sequence, {0}));
  Values results = step([](Value x) { return x; }, elements, recurrence.state);
  for (std::size_t i = recurrence.state.size(); i < results.size(); ++i) results[i] = expand_dims(results[i], {0});
  return results;
}

}  // namespace

Values recur(const Recurrence& recurrence, const Step& step) {
  Graph& graph = recurrence.sequences[0].graph();
  const Dim length = recurrence.sequences[0].dim(0);
  for (const Value& sequence : recurrence.sequences) {
    require(graph, sequence.dim(0) - length, {"sequences have the lengths ", length, " and ", sequence.dim(0)});
  }
  if (length == 1) return single_step(recurrence, step);

  // The loop carries a count of its rounds, the state, and a table for each yield.
  Values carried{dimension(graph, 0)};
  carried.insert(carried.end(), recurrence.state.begin(), recurrence.state.end());
  for (Type table : recurrence.yields) {
    table.shape.insert(table.shape.begin(), length);
    carried.push_back(full(graph, table, 0));
  }

  const auto body = std::make_shared<Graph>(graph.sibling());
  body->set_origins(carried[0]->origins);
  Values current;
  for (const Value& value : carried) current.push_back(body->add_input(cat("carried", current.size()), value.type()));
  Closure closure(*body);
  const Value position = recurrence.reverse ? dimension(*body, length - 1) - current[0] : current[0];
  Values elements;
  for (const Value& sequence : recurrence.sequences) elements.push_back(gather(closure.capture(sequence), {position}));
  const Values state(current.begin() + 1, current.end() - recurrence.yields.size());
  const Values next = step([&](Value x) { return closure.capture(x); }, elements, state);

  const Value rounds = current[0] + 1;
  body->add_output("again", less(rounds, dimension(*body, length)));
  body->add_output("rounds", rounds);
  for (std::size_t i = 0; i < next.size(); ++i) {
    body->add_output(cat("next", i), i < state.size() ? next[i] : scatter(current[i + 1], next[i], {position}));
  }
  const Values last = while_loop(less(carried[0], dimension(graph, length)), carried, closure.operands(), body, {});
  return {last.begin() + 1, last.end()};
}

}  // namespace kiln::ops
