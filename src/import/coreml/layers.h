// The layers of a neural network. Their attributes have the names in model.proto.
#pragma once

#include "import/coreml/model.h"

namespace kiln::coreml {

network::Rows image_layers();
network::Rows weighted_layers();
network::Rows elementwise_layers();
network::Rows tensor_layers();
network::Rows recurrent_layers();

/// Of a message `Weights`. Quantised ones may have a scale for each position along `channel_axis`.
Value weights_of(network::Call& call, const Datum& weights, const Shape& shape, const std::string& role,
                 std::int64_t channel_axis = 0);
Value weights_of(network::Call& call, const std::string& name, const Shape& shape, std::int64_t channel_axis = 0);
/// Null unless the layer has one.
Value bias_of(network::Call& call, const Shape& shape);

/// For a number that stands for `usual` when it is zero.
double real_or(network::Call& call, std::string_view name, double usual);
/// Applies a message `Activation`.
Value activated(network::Call& call, const Datum& activation, Value x);

/// Applies `layer` to the last three axes of `x`, with all the others as one batch.
Value on_images(Value x, const std::function<Value(Value)>& layer);

/// Where the new elements of a bilinear resizing lie.
enum class Grid { kFromStart, kCorners, kCenters };
Value resize_bilinear(Value images, const Shape& extents, Grid grid);

/// Python's indexing, with a begin, an end, a stride and three flags for each axis. A list may be empty.
Value slice_by_index(Value x, const Shape& begin, const Shape& end, Ints strides, Ints has_no_begin, Ints has_no_end,
                     Ints is_dropped);

}  // namespace kiln::coreml
