// The variables of a model that keep their values from one run to the next, as Kiln's state.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace kiln {

class KeptVariables {
 public:
  /// `graph` is the outermost one, and has all the model's own inputs.
  explicit KeptVariables(Graph& graph) : graph_(graph) {}

  /// The value with which a variable enters a run. In the first run that is `initial`, or zeros if that is null.
  Value add(const std::string& name, const Type& type, Value initial);
  /// After the model's own outputs. `last` gives the value with which a variable leaves a run.
  void add_outputs(const std::function<Value(const std::string& name)>& last);

 private:
  /// An input and the variable whose next value it gets. With no variable it says that there has been a run.
  struct Kept {
    int input;
    std::optional<std::string> variable;
  };

  Value add_state(const std::string& name, const Type& type, std::optional<std::string> variable);

  Graph& graph_;
  std::vector<Kept> kept_;
  Value started_;
};

/// Whether `x` is a view of a constant whose bits are all zero.
bool is_all_zeros(Value x);

}  // namespace kiln
