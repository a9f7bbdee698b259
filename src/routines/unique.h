// The distinct values of a flat tensor.
#pragma once

#include "routines/routines.h"

namespace kiln::routines {

/// The routine "unique", which routines.h describes.
void unique(std::span<const abi::Tensor> operands, std::span<abi::Tensor> results, const Allocate& allocate);

}  // namespace kiln::routines
