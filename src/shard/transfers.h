// Getting from the parts of a value that devices have to those that they need.
#pragma once

#include "ops/collectives.h"
#include "shard/rule.h"

namespace kiln::shard {

/// How a value lies on a mesh.
struct Placement {
  /// A factor for each of its axes.
  std::vector<Factor> axes;
  Split layout;

  Box part(const Mesh& mesh, std::int64_t rank) const { return part_of(axes, layout, mesh, rank); }
};

/// Partial results are the parts of a value with one more axis, in front, which is cut along `partial`.
Placement stacked(Placement placement, Axes partial, const Mesh& mesh);

/// The layout in which partial results are combined on their way to `kept`. If many devices want the same total, each
/// adds up a share of it, and they then exchange the shares. `produced` has no symbols.
Split layout_for_combining(const Placement& produced, Axes partial, const Split& kept, DType dtype, const Mesh& mesh);

/// What `rank` sends and receives, so that each rank gets what `needs` says. Of the ranks that have copies of a part,
/// it deals with the one that is in line with itself.
ops::Parcels parcels_for(const Placement& held, const std::vector<Box>& needs, const Mesh& mesh, std::int64_t rank);

}  // namespace kiln::shard
