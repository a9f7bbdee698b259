// Guesses at sizes that only a run will know.
#pragma once

#include "ir/dim.h"

namespace kiln {

/// A plausible magnitude, of one or more, for estimates of cost. No result may depend on it.
double typical(const Dim& dim);
/// As `typical`, but at the small end: for choices that must also suit a small batch.
double modest(const Dim& dim);
/// With every symbol at one.
double least(const Dim& dim);

/// "[?, 56, 64]": the sizes that are known, and nothing of what one model calls the others.
std::string known_sizes(const Shape& shape);

}  // namespace kiln
