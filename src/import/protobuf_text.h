// Protobuf's text format.
#pragma once

#include <initializer_list>
#include <string_view>

#include "import/datum.h"

namespace kiln {

/// Whether `text` starts with one of these fields.
bool starts_with_field(std::string_view text, std::initializer_list<std::string_view> fields);

/// Whether one of `fields` comes within `depth` messages, before any damage.
bool has_field(std::string_view text, std::initializer_list<std::string_view> fields, int depth = 0);

/// It needs no schema, so nothing that a fork of a framework has added is lost. A field that comes several times is a
/// list, and a word is text.
Datum parse_text_protobuf(std::string_view text);

}  // namespace kiln
