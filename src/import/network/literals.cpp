#include "import/network/literals.h"

#include <charconv>
#include <optional>

namespace kiln::network {
namespace {

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

template <typename T>
std::optional<Datum> number_of(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional<Datum>(number) : std::nullopt;
}

std::optional<Datum> scalar_of(std::string_view text) {
  if (text == "None") return Datum();
  if (text == "True" || text == "true") return true;
  if (text == "False" || text == "false") return false;
  // Python 2 ends a long integer with an L.
  const std::optional<Datum> whole = number_of<std::int64_t>(text.substr(0, text.size() - text.ends_with('L')));
  return whole ? whole : number_of<double>(text);
}

}  // namespace

Datum parse_literal(std::string_view text) {
  std::string_view rest = trimmed(text);
  if (const std::optional<Datum> scalar = scalar_of(rest)) return *scalar;
  if ((rest.starts_with('(') && rest.ends_with(')')) || (rest.starts_with('[') && rest.ends_with(']')))
    rest = trimmed(rest.substr(1, rest.size() - 2));
  Datum::List items;
  while (!rest.empty()) {
    const std::size_t end = std::min(rest.find(','), rest.size());
    const std::optional<Datum> item = scalar_of(trimmed(rest.substr(0, end)));
    if (!item) return std::string(text);
    items.push_back(*item);
    rest = trimmed(rest.substr(std::min(end + 1, rest.size())));
  }
  return items;
}

}  // namespace kiln::network
