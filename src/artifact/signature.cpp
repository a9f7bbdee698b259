#include "artifact/signature.h"

#include <algorithm>

#include "support/text.h"

namespace kiln::artifact {
namespace {

std::string describe(const Extent& extent) {
  const auto* text = std::get_if<std::string>(&extent);
  if (text == nullptr) return to_string(std::get<std::int64_t>(extent));
  const std::string quoted = quote(*text);
  return quoted == cat("\"", *text, "\"") ? *text : quoted;
}

}  // namespace

bool is_state_input(const Signature& signature, std::size_t index) {
  return std::ranges::count(signature.states, index, &State::input) > 0;
}

bool is_state_output(const Signature& signature, std::size_t index) {
  return std::ranges::count(signature.states, index, &State::output) > 0;
}

Signature without_state(const Signature& signature) {
  Signature visible{.share = signature.share};
  std::vector<std::int64_t> positions;
  for (std::size_t index = 0; index < signature.inputs.size(); ++index) {
    positions.push_back(std::ssize(visible.inputs));
    if (!is_state_input(signature, index)) visible.inputs.push_back(signature.inputs[index]);
  }
  for (std::size_t index = 0; index < signature.outputs.size(); ++index) {
    if (is_state_output(signature, index)) continue;
    Port& port = visible.outputs.emplace_back(signature.outputs[index]);
    if (port.alias) port.alias = positions[*port.alias];
  }
  return visible;
}

std::string type_of(const Port& port) {
  std::vector<std::string> extents;
  extents.reserve(port.shape.size());
  for (const Extent& extent : port.shape) extents.push_back(describe(extent));
  return cat(port.dtype, extents);
}

std::string sequence_type_of(const Port& elements, const Port& shapes) {
  return cat("sequence of ",
             shapes.outline ? type_of({"", elements.dtype, *shapes.outline}) : to_string(elements.dtype));
}

}  // namespace kiln::artifact
