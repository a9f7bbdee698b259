// Attributes that a file has as text.
#pragma once

#include <string_view>

#include "import/datum.h"

namespace kiln::network {

/// What Python would make of a number, True, False, None, or a tuple or a list of those, with or without its brackets.
/// Anything else stays text.
Datum parse_literal(std::string_view text);

}  // namespace kiln::network
