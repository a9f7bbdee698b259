#include "import/kept_variables.h"

#include <algorithm>

#include "ops/named_weights.h"
#include "ops/ops.h"
#include "ops/ports.h"
#include "support/error.h"

namespace kiln {
namespace {

using namespace ops;

/// The runtime sizes state from the model's inputs.
bool follows_inputs(const Dim& extent, const Graph& graph) {
  const auto has_it = [&](const Graph::Input& input) { return std::ranges::count(input.value.shape(), extent) > 0; };
  return extent.is_constant() || std::ranges::any_of(graph.inputs(), has_it);
}

}  // namespace

bool is_all_zeros(Value x) {
  while (x->op->is_view()) x = x->operands[0];
  return x->is(Primitive::kConstant) &&
         std::ranges::all_of(x->attributes.tensor("value").bytes(), [](std::byte byte) { return byte == std::byte{}; });
}

Value KeptVariables::add(const std::string& name, const Type& type, Value initial) {
  if (!std::ranges::all_of(type.shape, [&](const Dim& extent) { return follows_inputs(extent, graph_); })) {
    unsupported("the variable ", quote(name), " is ", type, ", but state needs sizes that are fixed or those of an ",
                "input: bind them with --dim or shapes=");
  }
  Value value = add_state(cat("variable ", name), type, name);
  if (initial && !is_all_zeros(initial)) {
    // State starts as zeros, so another initial value stands in for it during the first run.
    if (!started_) started_ = add_state("variables started", {DType::kBool, {}}, std::nullopt);
    value = where(started_, value, initial);
  }
  return mark_variable(value, initial ? initial : full(graph_, type, 0), name);
}

Value KeptVariables::add_state(const std::string& name, const Type& type, std::optional<std::string> variable) {
  kept_.push_back({static_cast<int>(graph_.inputs().size()), std::move(variable)});
  return graph_.add_input(name, type);
}

void KeptVariables::add_outputs(const std::function<Value(const std::string&)>& last) {
  for (const auto& [index, variable] : kept_) {
    const auto [name, input] = graph_.inputs()[index];
    graph_.set_origins({name});
    const Value next = variable ? last(*variable) : scalar(graph_, DType::kBool, 1);
    const Message misfit{cat("the ", quote(name), " must stay ", input.dtype()), input.shape(),
                         cat(", but becomes ", next.dtype()), next.shape()};
    require(graph_, next.dtype() != input.dtype(), misfit);
    graph_.add_output(cat("next ", name),
                      mark_state(require_shape(next, input.shape(), misfit), {index, input.shape()}), index);
  }
}

}  // namespace kiln
