// Reading an image between its elements, at places that are data.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// The elements of one axis that go into each of some positions, and their shares. Both are floats, with a first axis
/// that runs over the taps and then the axes of the positions.
struct Taps {
  Value places;
  Value weights;
};

/// The `reach` whole numbers on either side of each position, along a new first axis.
Value neighbours(Value positions, const Dim& reach);

/// Halves go to the even neighbour.
Taps nearest_taps(Value positions);
Taps linear_taps(Value positions);
/// Keys' cubic convolution. `slope` is that of the kernel at a distance of one.
Taps cubic_taps(Value positions, double slope);

/// The kernels of those, which are 0 from a distance of one and of two.
Value linear_kernel(Value distance);
Value cubic_kernel(Value distance, double slope);

/// Reads `images` [image, spatial..., channel] with taps for each spatial axis. `image` says which one each position
/// is in; it and the positions have one rank, and broadcast together. The result is [taps..., positions..., channel]:
/// every combination of taps, weighted. A tap outside the image gives 0.
Value weighted_taps(Value images, Value image, const std::vector<Taps>& taps);

/// The sum of those: [positions..., channel].
Value interpolate(Value images, Value image, const std::vector<Taps>& taps);

}  // namespace kiln::ops
