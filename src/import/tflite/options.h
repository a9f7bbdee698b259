// The options of operators, as attributes.
#pragma once

#include <span>

#include "import/datum.h"

namespace flatbuffers {
class Table;
struct TypeTable;
}  // namespace flatbuffers

namespace kiln::tflite {

/// The fields of a verified `table`, which is that member of a union of options.fbs. A field that is newer than the
/// schema is there too, under its number, so that no converter passes over it.
Datum::Fields read_options(const flatbuffers::Table& table, const flatbuffers::TypeTable& members, int member);

/// The numbers and flags of a FlexBuffer map. Any other bytes are a C struct, whose int32s become the list "words".
Datum::Fields read_custom_options(std::span<const std::byte> bytes);

}  // namespace kiln::tflite
