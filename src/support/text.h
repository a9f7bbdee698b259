// Building messages from their parts.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

inline std::string to_string(std::string_view text) { return std::string(text); }

template <std::integral T>
std::string to_string(T number) {
  return std::to_string(number);
}

template <typename T>
std::string to_string(const std::vector<T>& items);

/// The items of a range as text, with `separator` between them.
template <typename Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += to_string(item);
    first = false;
  }
  return text;
}

/// A list in brackets, as shapes are written: "[1, 3, 224]".
template <typename T>
std::string to_string(const std::vector<T>& items) {
  return "[" + join(items) + "]";
}

/// The parts as one string. A part is anything that has a `to_string`.
template <typename... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  ((text += to_string(parts)), ...);
  return text;
}

/// `text` in double quotes, with quotes, backslashes and control characters escaped. Names from a model go through
/// this on their way into a message or a dump, so that they stay text.
std::string quote(std::string_view text);

}  // namespace kiln
