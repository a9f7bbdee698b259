#include "import/ports.h"

#include "ops/ports.h"

namespace kiln {

using enum ops::Companion::Role;

Packed add_sequence_input(Graph& graph, const std::string& name, DType dtype, const std::optional<Shape>& shape) {
  std::optional<ops::Outline> outline;
  if (shape) {
    outline.emplace();
    for (const Dim& extent : *shape) outline->push_back(extent.is_constant() ? std::optional(extent) : std::nullopt);
  }
  // A fresh symbol might have a name that a later input declares.
  const auto symbol = [&](const char* what) { return Dim::symbol(name + "." + what); };
  const Value data = graph.add_input(name, {dtype, {symbol("elements")}});
  const Type shapes{DType::kInt64, {symbol("length"), shape ? Dim(std::ssize(*shape)) : symbol("rank")}};
  return {ops::sequence_of(data, ops::add_companion_input(graph, name, shapes, {kShapes, outline})), outline};
}

Value add_presence_input(Graph& graph, const std::string& name) {
  return ops::add_companion_input(graph, name, {DType::kBool, {}}, {kPresence});
}

void add_output(Draft& outermost, const std::string& name, const Item& item) {
  Form form = form_of(item);
  form.is_empty = false;
  const Values parts = parts_of(outermost, item, form);
  outermost.graph().add_output(name, parts[0]);
  if (form.is_sequence) ops::add_companion_output(name, ops::shapes_of({parts[0], parts[1]}), {kShapes, form.outline});
  if (form.is_optional) ops::add_companion_output(name, parts.back(), {kPresence});
}

}  // namespace kiln
