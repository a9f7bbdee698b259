#include "shard/mesh.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace kiln::shard {
namespace {

bool has(Axes axes, std::size_t axis) { return (axes >> axis & 1) != 0; }

/// Adds the meshes that go on from `sizes`, which descend, with `devices` more for each of theirs.
void extend(const Ints& sizes, std::int64_t devices, std::vector<Mesh>& meshes) {
  if (devices == 1) meshes.push_back({sizes});
  for (std::int64_t size = 2; size <= (sizes.empty() ? devices : std::min(devices, sizes.back())); ++size) {
    if (devices % size != 0) continue;
    Ints longer = sizes;
    longer.push_back(size);
    extend(longer, devices / size, meshes);
  }
}

}  // namespace

Axes axes_used(const Split& split) { return std::reduce(split.begin(), split.end(), Axes{0}, std::bit_or()); }

std::int64_t Mesh::parts(Axes axes) const {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) count *= has(axes, axis) ? sizes[axis] : 1;
  return count;
}

std::int64_t Mesh::part(Axes axes, std::int64_t rank) const {
  std::int64_t number = 0;
  std::int64_t stride = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0; rank /= sizes[axis]) {
    if (!has(axes, axis)) continue;
    number += rank % sizes[axis] * stride;
    stride *= sizes[axis];
  }
  return number;
}

Ints Mesh::slices(const Split& split) const {
  Ints counts;
  for (const Axes axes : split) counts.push_back(parts(axes));
  return counts;
}

Ints Mesh::group(Axes axes, std::int64_t rank) const {
  Ints ranks;
  const std::int64_t own = part(~axes, rank);
  for (std::int64_t other = 0; other < devices(); ++other) {
    if (part(~axes, other) == own) ranks.push_back(other);
  }
  return ranks;
}

Ints Mesh::corners() const {
  Ints ranks{0};
  for (const std::int64_t size : sizes) {
    Ints next;
    for (const std::int64_t rank : ranks) next.insert(next.end(), {rank * size, rank * size + size - 1});
    ranks = std::move(next);
  }
  return ranks;
}

std::vector<Mesh> meshes_of(std::int64_t devices) {
  std::vector<Mesh> meshes;
  extend({}, devices, meshes);
  std::ranges::sort(meshes, {}, [](const Mesh& mesh) { return std::pair(mesh.sizes.size(), mesh.sizes); });
  return meshes;
}

}  // namespace kiln::shard
