#include "shard/transfers.h"

namespace kiln::shard {
namespace {

/// To receive this many bytes takes no longer than a second exchange would.
constexpr double kSmallTotal = 1 << 15;

}  // namespace

Placement stacked(Placement placement, Axes partial, const Mesh& mesh) {
  placement.axes.insert(placement.axes.begin(), {mesh.parts(partial)});
  placement.layout.insert(placement.layout.begin(), partial);
  return placement;
}

Split layout_for_combining(const Placement& produced, Axes partial, const Split& kept, DType dtype, const Mesh& mesh) {
  const Axes copied = partial & ~axes_used(kept);
  const double received = volume(part_of(produced.axes, kept, mesh, 0)) * size_of(dtype) * mesh.parts(partial);
  if (mesh.parts(copied) <= 2 || received <= kSmallTotal) return kept;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (kept[axis] != 0 || produced.layout[axis] != 0 || produced.axes[axis].extent.value() < mesh.parts(copied))
      continue;
    Split shares = kept;
    shares[axis] = copied;
    return shares;
  }
  return kept;
}

ops::Parcels parcels_for(const Placement& held, const std::vector<Box>& needs, const Mesh& mesh, std::int64_t rank) {
  ops::Parcels parcels;
  const Box own = held.part(mesh, rank);
  for (const std::int64_t peer : mesh.group(axes_used(held.layout), rank)) {
    const Box theirs = held.part(mesh, peer);
    // A rank that has all that it needs takes no part.
    if (const Box sent = intersection(own, needs[peer]); !is_empty(sent) && !contains(theirs, needs[peer]))
      parcels.sent.push_back({peer, offsets_in(own, sent), extents_of(sent)});
    if (const Box got = intersection(theirs, needs[rank]); !is_empty(got) && !contains(own, needs[rank]))
      parcels.received.push_back({peer, offsets_in(needs[rank], got), extents_of(got)});
  }
  return parcels;
}

}  // namespace kiln::shard
