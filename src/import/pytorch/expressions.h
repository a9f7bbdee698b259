// The expressions in a program's text: sympy's for sizes, and Python's for the conditions under which it was traced.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "import/datum.h"
#include "import/evaluator.h"

namespace kiln::pytorch {

struct Expression {
  static Expression parse(std::string_view text);

  /// The names of its variables, perhaps more than once.
  std::vector<std::string> variables() const;
  Value evaluate(Graph& graph, Evaluator& evaluator, const std::function<Value(const std::string&)>& variable) const;

  /// A function that `calculate` knows, if there are operands. Otherwise a variable, with all its subscripts, as in
  /// "L['x'].size()[0]"; or empty, for a number.
  std::string name;
  std::vector<Expression> operands;
  Datum number;
};

/// The name of the symbol that `text` is. Empty if it is any other expression.
std::string symbol_in(std::string_view text);

}  // namespace kiln::pytorch
