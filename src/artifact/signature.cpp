#include "artifact/signature.h"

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
