// Links object files into one flat image.
#pragma once

#include <span>
#include <string>

#include "codegen/codegen.h"

namespace kiln::codegen {

/// `objects` are ELF files of position-independent code and read-only data, which use no symbols but each other's.
/// The image keeps their alignments if it is loaded at the start of a page.
Image link(std::span<const std::string> objects, const std::string& entry_symbol);

}  // namespace kiln::codegen
