#include "import/keras/states.h"

#include "ops/control.h"
#include "ops/ports.h"
#include "support/text.h"

namespace kiln::keras {

Value States::find(const Layer& layer, std::size_t position, const Type& type, const std::string& scope) {
  for (const Kept& kept : kept_) {
    if (kept.layer != &layer || kept.position != position) continue;
    return ops::require_shape(kept.value, type.shape, {"its state is ", kept.value.shape(), ", not ", type.shape});
  }
  // The halves of a Bidirectional layer have one scope.
  const std::string name = cat(scope, layer.is_listed ? "" : "/" + layer.attribute, "/state_", position);
  const int input = static_cast<int>(graph_.inputs().size());
  return kept_.emplace_back(Kept{&layer, position, input, graph_.add_input(name, type)}).value;
}

void States::keep(const Layer& layer, const Values& values) {
  for (Kept& kept : kept_) {
    if (kept.layer == &layer) kept.value = values[kept.position];
  }
}

void States::add_outputs() const {
  for (const Kept& kept : kept_) {
    const Graph::Input& input = graph_.inputs()[kept.input];
    const Shape& shape = input.value.shape();
    graph_.set_origins(input.value->origins);
    const Value next = ops::require_shape(kept.value, shape, {"a state must stay ", shape});
    graph_.add_output(input.name + "_next", ops::mark_state(next, {kept.input, shape}), kept.input);
  }
}

}  // namespace kiln::keras
