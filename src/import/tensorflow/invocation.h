// The operators that hold a graph together: they pass values on, call functions, and work on variables and lists.
#pragma once

#include <string_view>
#include <vector>

#include "import/tensorflow/call.h"
#include "import/tensorflow/network.h"
#include "import/tensorflow/operand.h"

namespace kiln::tensorflow {

class Translator;

/// A call whose inputs need not be tensors. They are all read through the functions here.
class Invocation : public Call {
 public:
  Invocation(Translator& translator, Draft& draft, const Operation& operation, Operands operands);

  Translator& translator() const { return translator_; }
  const Operation& operation() const { return operation_; }

  const Operand& operand(std::size_t position) const;
  Operands operands(std::size_t first = 0) const;
  Value tensor(std::size_t position) const;
  const TensorList& list(std::size_t position) const;
  const Handle& handle(std::size_t position) const;

 private:
  template <typename T>
  const T& get(std::size_t position, std::string_view what) const;

  Translator& translator_;
  const Operation& operation_;
  Operands operands_;
};

struct StructuralOperator {
  std::string_view name;
  Operands (*convert)(Invocation&);
};
using StructuralOperators = std::vector<StructuralOperator>;

/// Null if there is none.
const StructuralOperator* find_structural_operator(std::string_view name);
/// What stands in for an operator on real tensors where complex ones take part. Null if none do, or if there is none.
const StructuralOperator* find_complex_overload(const Operation& operation, const Operands& operands);

// Each is a file in operators/.
StructuralOperators plumbing_operators();
StructuralOperators function_operators();
StructuralOperators variable_operators();
StructuralOperators table_operators();
StructuralOperators list_operators();
StructuralOperators complex_operators();

/// As a bool scalar. A scalar is true unless it is zero, and any other tensor unless it is empty.
Value truth_of(Value x);

}  // namespace kiln::tensorflow
