#include "import/keras/states.h"

#include <algorithm>

#include "ops/control.h"
#include "support/text.h"

namespace kiln::keras {

Value States::find(const Layer& layer, std::size_t position, const Type& type, const std::string& scope) {
  for (const Kept& kept : kept_) {
    if (kept.layer != &layer || kept.position != position) continue;
    return ops::require_shape(kept.value, type.shape, {"its state is ", kept.value.shape(), ", not ", type.shape});
  }
  // The halves of a Bidirectional layer have one scope.
  const std::string name = cat(scope, layer.is_listed ? "" : "/" + layer.attribute, "/state_", position);
  return kept_.emplace_back(Kept{&layer, position, name, variables_.add(name, type, {})}).value;
}

void States::keep(const Layer& layer, const Values& values) {
  for (Kept& kept : kept_) {
    if (kept.layer == &layer) kept.value = values[kept.position];
  }
}

void States::add_outputs() {
  variables_.add_outputs([&](const std::string& name) { return std::ranges::find(kept_, name, &Kept::name)->value; });
}

}  // namespace kiln::keras
