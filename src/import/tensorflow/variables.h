// The values that a model's variables have at each point of a run.
#pragma once

#include <map>
#include <set>
#include <string>

#include "import/kept_variables.h"
#include "import/tensorflow/checkpoint.h"
#include "import/tensorflow/operand.h"
#include "ops/key_table.h"

namespace kiln::tensorflow {

/// A variable that a run assigns is state, and any other is a weight. That has to be known where it is first read, but
/// shows only where it is assigned. So a model is translated again until it assigns nothing that was not foreseen.
class Variables {
 public:
  /// Adds to `assigned` what it lacks.
  Variables(Graph& outermost, Checkpoint& checkpoint, std::set<std::string>& assigned);

  /// Whether an assignment was not foreseen, so that the translation is void.
  bool surprised() const { return assigned_.size() > state_.size(); }

  Operand read(const std::string& name);
  void assign(const std::string& name, Value value);
  /// Its value if it is a reference, and otherwise itself.
  Operand settled(const Operand& operand);

  /// A lookup table keeps what it is first filled with.
  void fill_table(const std::string& name, const ops::KeyTable& content);
  const ops::KeyTable& table(const std::string& name) const;

  /// `operands`, and then the values of the state, which pass through every branch and loop.
  Operands with_state(Operands operands);
  /// Takes those values off the end again, as the present ones.
  Operands without_state(Operands operands);

  /// Whether any state depends on what is refused.
  bool is_blocked() const;
  void add_outputs();

 private:
  Value saved(const std::string& name);

  Graph& outermost_;
  Checkpoint& checkpoint_;
  std::set<std::string>& assigned_;
  KeptVariables kept_;
  std::map<std::string, Value> weights_;
  std::map<std::string, Operand> state_;
  std::map<std::string, ops::KeyTable> tables_;
};

}  // namespace kiln::tensorflow
