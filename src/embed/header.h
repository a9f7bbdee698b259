// The header of a model's C library.
#pragma once

#include <string>

#include "artifact/reader.h"

namespace kiln::embed {

/// kiln.h with `prefix` in place of "kiln", and what is particular to the model.
std::string header_for(const artifact::Artifact& artifact, const std::string& prefix);

}  // namespace kiln::embed
