// The header of a model's C library.
#pragma once

#include <string>

#include "artifact/reader.h"

namespace kiln::embed {

/// A header's first line.
inline constexpr std::string_view kHeaderMark = "/* Written by `kiln compile --emit c-lib`. */";

/// kiln.h with `prefix` in place of "kiln", and what is particular to the model.
std::string header_for(const artifact::Artifact& artifact, const std::string& prefix);

}  // namespace kiln::embed
