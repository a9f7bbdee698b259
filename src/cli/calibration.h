// The samples that `kiln quantize` is given.
#pragma once

#include "artifact/contents.h"
#include "cli/arguments.h"
#include "quantize/choose.h"

namespace kiln::cli {

/// Cuts each array along its first axis into the inputs of runs. Fails if there are none, or one is missing, unknown or
/// not finite. If `arguments` name no file, there is one run of random inputs.
quantize::Batches read_batches(const Arguments& arguments, const artifact::Signature& signature);

}  // namespace kiln::cli
