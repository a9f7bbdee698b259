// Devices in a grid, and how work and tensors are split along its axes.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/dim.h"

namespace kiln::shard {

/// A set of a mesh's axes, with a bit for each.
using Axes = std::uint32_t;

/// For each axis of a tensor, or each factor of a node, the mesh's axes along which it is cut. Devices that differ only
/// along the others have copies.
using Split = std::vector<Axes>;

Axes axes_used(const Split& split);

/// Ranks fill it in row-major order.
struct Mesh {
  Ints sizes;

  std::int64_t devices() const { return parts(~Axes{0}); }
  /// How many parts there are of what is cut along `axes`, and which of them is that of `rank`.
  std::int64_t parts(Axes axes) const;
  std::int64_t part(Axes axes, std::int64_t rank) const;
  Ints slices(const Split& split) const;
  /// The ranks that differ from `rank` only along `axes`, in the order of their parts.
  Ints group(Axes axes, std::int64_t rank) const;
  /// The ranks that are first or last along every axis.
  Ints corners() const;
};

/// Each way to arrange that many devices, those with fewer axes first.
std::vector<Mesh> meshes_of(std::int64_t devices);

}  // namespace kiln::shard
