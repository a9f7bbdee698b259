#include "import/tensorflow/invocation.h"

#include "import/converters.h"
#include "import/tensorflow/attributes.h"
#include "import/tensorflow/translator.h"
#include "ops/map.h"

namespace kiln::tensorflow {

Invocation::Invocation(Translator& translator, Draft& draft, const Operation& operation, Operands operands)
    : Call(draft, {}, read_attributes(*operation.node)),
      translator_(translator),
      operation_(operation),
      operands_(std::move(operands)) {
  // These restate the types of the results.
  ignore({"dtype", "element_dtype", "shape_type", "Tout", "output_shapes"});
}

const Operand& Invocation::operand(std::size_t position) const {
  if (position >= operands_.size()) fail("its input ", position, " is missing");
  return operands_[position];
}

Operands Invocation::operands(std::size_t first) const {
  return {operands_.begin() + std::min(first, operands_.size()), operands_.end()};
}

template <typename T>
const T& Invocation::get(std::size_t position, std::string_view what) const {
  if (const auto* found = std::get_if<T>(&operand(position))) return *found;
  if (is_refused(operand(position))) throw Blocked();
  unsupported("its input ", position, " must be ", what);
}

Value Invocation::tensor(std::size_t position) const { return translator_.tensor(draft(), operand(position)); }
const TensorList& Invocation::list(std::size_t position) const { return get<TensorList>(position, "a list"); }
const Handle& Invocation::handle(std::size_t position) const { return get<Handle>(position, "a variable"); }

const StructuralOperator* find_structural_operator(std::string_view name) {
  static const ConverterTable<StructuralOperator> table{plumbing_operators, function_operators, variable_operators,
                                                        table_operators,    list_operators,     complex_operators};
  return table.find(name);
}

Value truth_of(Value x) {
  return ops::cast(x.rank() == 0 ? x : ops::dimension(x.graph(), product(x.shape())), DType::kBool);
}

}  // namespace kiln::tensorflow
