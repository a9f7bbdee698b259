// What `kiln verify` runs a model on, and what it expects.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "artifact/contents.h"
#include "cli/arguments.h"
#include "ir/tensor.h"

namespace kiln::cli {

/// A tensor for each output, though state may lack one.
using Expected = std::vector<std::optional<Tensor>>;

/// The tensors are in the signature's order, and the inputs have been checked against it.
struct DataSet {
  /// Its folder, if it has one.
  std::string name;
  std::vector<Tensor> inputs;
  std::optional<Expected> expected;
  bool random = false;
};

/// Every data set of an ONNX test folder, or else the one that the options make up.
std::vector<DataSet> read_data_sets(const Arguments& arguments, const artifact::Signature& signature);

}  // namespace kiln::cli
