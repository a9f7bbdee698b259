// The inputs of `kiln run` and `kiln bench`.
#pragma once

#include <vector>

#include "artifact/contents.h"
#include "cli/arguments.h"
#include "cli/numpy_files.h"

namespace kiln::cli {

struct Inputs {
  NamedArrays arrays;
  /// Of `arrays`, in the signature's order. Those that were not given are runtime::kMissingInput.
  std::vector<abi::Tensor> views;
  bool random = false;
};

/// Reads the files that `arguments` name. It needs no model, so a mistake shows before a long compile.
NamedArrays read_inputs(const Arguments& arguments);

/// Puts `given` in the signature's order. If `arguments` name no file, makes seeded random inputs, and says so.
/// State that is not given is zeros, as in a first run.
Inputs arrange_inputs(NamedArrays given, const artifact::Signature& signature, const Arguments& arguments);

}  // namespace kiln::cli
