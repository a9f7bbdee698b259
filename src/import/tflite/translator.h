// Adds the nodes of a model's subgraphs to drafts, each through its operator's converter.
#pragma once

#include <map>
#include <set>

#include "import/refusals.h"
#include "import/tflite/model.h"
#include "import/tflite/schedule.h"
#include "import/tflite/variables.h"

namespace kiln::tflite {

/// A subgraph that is being added to a draft.
struct Scope {
  Draft& draft;
  const Subgraph& subgraph;
  /// By tensor. An item is null if its node was refused.
  std::map<int, Item> items;
};

class Translator {
 public:
  Translator(const Model& model, Draft& outermost, Changes& changes) : model_(model), variables_(outermost, changes) {}

  const Model& model() const { return model_; }
  Variables& variables() { return variables_; }
  const Refusals& refusals() const { return refusals_; }

  /// Adds the nodes of `plan`, and gives the tensors `outputs`. One that depends on a refused node is null.
  Items translate(Scope scope, const Schedule& plan, const std::vector<int>& outputs);

  /// Fails if there is none.
  const Subgraph& subgraph(std::int64_t index) const;
  /// Adds the subgraph `index` to `draft`, and gives its outputs.
  Items call(Draft& draft, std::int64_t index, const Items& arguments);
  /// LiteRT drops the state of a subgraph's recurrent operators each time that the node that calls it has run.
  void start_afresh(Draft& draft, std::int64_t index);
  /// Has the subgraph `index` give variables their initial values, unless it has done so.
  void initialize(std::int64_t index);

  /// The name of the variable that holds a tensor that `is_variable`.
  std::string variable_name(const Subgraph& owner, int tensor) const;

 private:
  Item find(Scope& scope, int tensor);
  void translate_node(Scope& scope, const Node& node, const std::set<int>& used);
  Items convert(Scope& scope, const Node& node, const std::set<int>& used);

  const Model& model_;
  Variables variables_;
  Refusals refusals_;
  std::vector<std::int64_t> callers_;
  std::set<std::int64_t> initializers_;
};

}  // namespace kiln::tflite
