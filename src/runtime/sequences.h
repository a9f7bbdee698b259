// Checking the sequences that a caller passes.
#pragma once

#include <span>

#include "abi/abi.h"
#include "artifact/contents.h"

namespace kiln::runtime {

/// Fails unless the shapes of each sequence suit the model, and account for all its elements. Each of `inputs` must
/// already be known to suit its own port.
void check_sequences(const artifact::Signature& signature, std::span<const abi::Tensor> inputs);

}  // namespace kiln::runtime
