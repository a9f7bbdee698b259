// The one form that both of OneFlow's files are read into.
#pragma once

#include "import/model_file.h"
#include "import/network/layers.h"

namespace kiln::oneflow {

/// Inputs, variables and outputs are layers too. The first two have the attributes "shape" and "data_type". Operands
/// are in the order that the MLIR has.
using Operations = std::vector<network::Layer>;

bool is_job(std::span<const std::byte> bytes);
Operations read_job(const ModelFile& file);

bool is_mlir(std::string_view text);
Operations read_mlir(std::string_view text);

network::Rows layer_operators();
network::Rows elementwise_operators();
network::Rows tensor_operators();

DType numbered_type(std::int64_t number);

}  // namespace kiln::oneflow
