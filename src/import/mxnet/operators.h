// MXNet's operators, by their names in small letters and without underscores.
#pragma once

#include "import/network/layers.h"

namespace kiln::mxnet {

network::Rows arithmetic_operators();
network::Rows elementwise_operators();
network::Rows tensor_operators();
network::Rows layer_operators();
network::Rows detection_operators();

/// The attribute `name`, which names a type.
DType type_of(network::Call& call, DType fallback, std::string_view name = "dtype");

/// Of the attributes stride, dilate and pad.
ops::Sliding sliding_of(network::Call& call, std::int64_t spatial);

}  // namespace kiln::mxnet
