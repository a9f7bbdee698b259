// A tensor in a file of its own, as in ONNX's test folders.
#pragma once

#include <string>
#include <utility>

#include "ir/tensor.h"

namespace kiln::onnx {

/// Gives its name too, which may be empty.
std::pair<std::string, Tensor> read_tensor_file(const std::string& path);

}  // namespace kiln::onnx
