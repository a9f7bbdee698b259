// Caffe2's operators.
#pragma once

#include "import/network/layers.h"

namespace kiln::caffe2 {

network::Rows image_operators();
/// Null if there is none.
const network::Row* find_operator(const std::string& type);

/// The attribute "order".
bool has_channels_last(network::Call& call);

}  // namespace kiln::caffe2
