// The graphs of an exported program. They stay in the form of their JSON, where a union is an object with one field.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "import/datum.h"

namespace kiln::pytorch {

using Names = std::vector<std::string>;

/// The name and the content of the one field of a union.
const std::pair<std::string, Datum>& alternative(const Datum& choice);

/// The tensors and the symbolic numbers that an argument refers to.
Names names_in(const Datum& argument);

struct ElementType {
  DType dtype;  // of each part, if it is complex
  bool is_complex = false;
};
ElementType element_type(std::int64_t code);

/// How a tensor lay in memory when the model was traced.
struct Layout {
  Ints sizes;
  Ints strides;
  std::int64_t offset = 0;

  /// None if a stride came from data.
  static std::optional<Layout> of(const Datum& annotation);
  /// The axes from the slowest to the fastest, if the elements have neither gaps nor overlaps.
  std::optional<Ints> dense_order() const;
  bool is_contiguous() const;
};

/// One call of an operator.
struct Statement {
  explicit Statement(const Datum& node);

  Names operand_names() const;
  /// With the empty string for a result that is None.
  Names result_names() const;

  std::string name;
  /// As the file has it, less "torch.ops.": "aten.add_.Tensor".
  std::string target;
  /// What the table of operators calls it: "add". One that is not ATen's keeps its namespace.
  std::string family;
  std::string overload;
  bool is_in_place = false;
  /// Those without a name have their position for one, and "input" is "self".
  Datum::Fields arguments;
  Datum::List results;
};

struct Body {
  explicit Body(const Datum& graph);

  /// A tensor's type and layout, or a symbolic number's expression.
  const Datum& annotation(const std::string& name) const;

  Datum::List inputs;
  Datum::List outputs;
  std::vector<Statement> statements;
  std::map<std::string, Datum> annotations;
  /// Of the names that are not tensors.
  std::map<std::string, DType> number_types;
};

}  // namespace kiln::pytorch
