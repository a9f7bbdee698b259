// JSON, in which several frameworks store their graphs.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "import/datum.h"

namespace kiln {

/// Also takes the words NaN, Infinity and -Infinity, which Python writes, and comments.
Datum parse_json(std::string_view text);

inline std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace kiln
