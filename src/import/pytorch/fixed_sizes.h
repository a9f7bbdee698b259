// Tracing turns `x.shape[1]` into a plain number wherever that size is not dynamic, and leaves no mark on it.
#pragma once

#include "import/inputs.h"
#include "import/pytorch/program.h"

namespace kiln::pytorch {

/// Fails if `options` replaces a size that `input` was exported with, and `body` has a number that may come from it.
void expect_sizes_replaceable(const Body& body, const DeclaredInput& input, const ReadOptions& options);

}  // namespace kiln::pytorch
