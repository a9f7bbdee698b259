// Tensors in .npy and .npz files.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/npy.h"

namespace kiln::cli {

using NamedArrays = std::vector<std::pair<std::string, Array>>;

/// Each fails with the file's name and the cause.
Array read_npy(const std::string& path);
NamedArrays read_npz(const std::string& path);

/// Each replaces `path` atomically.
void write_npy(const std::string& path, const abi::Tensor& tensor);
void write_npz(const std::string& path, const std::vector<std::pair<std::string, abi::Tensor>>& tensors);

}  // namespace kiln::cli
