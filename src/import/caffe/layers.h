// Caffe's layers, by their types in small letters.
#pragma once

#include "import/network/layers.h"

namespace kiln::caffe {

network::Rows weighted_layers();
network::Rows plain_layers();
network::Rows detection_layers();

/// The blobs of a layer, which must have one for each of `shapes`.
Values blobs(network::Call& call, const std::vector<Shape>& shapes);

/// An attribute that has a number for each spatial axis, or else as `PREFIX_h` and `PREFIX_w`.
Ints spatial(network::Call& call, std::string_view name, std::string_view prefix,
             std::optional<std::int64_t> fallback = {});

}  // namespace kiln::caffe
