// Trading the channels of images [batch, channels, height, width] for square blocks of their pixels.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Which varies slowest along the depth: the place in the block, as in TensorFlow, or the channel, as in PyTorch.
enum class DepthOrder { kBlockFirst, kChannelFirst };

Value depth_to_space(Value x, std::int64_t size, DepthOrder order);
Value space_to_depth(Value x, std::int64_t size, DepthOrder order);

}  // namespace kiln::ops
