#include "reference/rows.h"

#include <algorithm>

namespace kiln::reference {
namespace {

/// A block of this many elements stays in the cache while it is walked, even across its strides.
constexpr std::int64_t kBlockElements = 4096;
/// A row must be about this long to repay the call that it costs.
constexpr std::int64_t kShortestRow = 16;
/// Rows up to this length are never cut, so that a block of many axes still has long ones.
constexpr std::int64_t kWholeRow = 64;

using Starts = decltype(Row::starts);

struct Axis {
  std::int64_t extent;
  decltype(Row::strides) strides;

  Starts advance(Starts starts, std::int64_t steps) const {
    for (int i = 0; i < kMostArrays; ++i) starts[i] += steps * strides[i];
    return starts;
  }
  /// Whether this and `inner` are, in every array, one longer axis.
  bool continues(const Axis& inner) const {
    return std::ranges::equal(strides, inner.strides, {}, {}, [&](std::int64_t step) { return step * inner.extent; });
  }
};

/// As few axes as will do, and at least one. Rows run along the last.
std::vector<Axis> merged_axes(const Arrays& arrays) {
  std::vector<Axis> axes;
  for (std::int64_t i = 0; i < arrays[0].rank(); ++i) {
    Axis axis{arrays[0].shape[i], {}};
    if (axis.extent == 1) continue;
    for (std::size_t a = 0; a < arrays.size(); ++a) axis.strides[a] = arrays[a].strides[i] * size_of(arrays[a].dtype);
    if (!axes.empty() && axes.back().continues(axis)) {
      axis.extent *= axes.back().extent;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  if (axes.empty()) return {{1, {}}};
  if (axes.back().extent < kShortestRow) std::swap(axes.back(), *std::ranges::max_element(axes, {}, &Axis::extent));
  return axes;
}

void walk(std::span<const Axis> axes, const Starts& starts, const std::function<void(Row)>& visit) {
  const Axis& axis = axes[0];
  if (axes.size() == 1) return visit({axis.extent, starts, axis.strides});
  for (std::int64_t i = 0; i < axis.extent; ++i) walk(axes.subspan(1), axis.advance(starts, i), visit);
}

/// Halves the longest axis until what is left is one block.
void walk_blocks(std::span<Axis> axes, const Starts& starts, const std::function<void(Row)>& visit) {
  std::int64_t elements = 1;
  for (const Axis& axis : axes) elements *= axis.extent;
  if (elements <= kBlockElements) return walk(axes, starts, visit);

  const std::span<Axis> cuttable = axes.first(axes.size() - (axes.back().extent <= kWholeRow ? 1 : 0));
  Axis& axis = *std::ranges::max_element(cuttable, {}, &Axis::extent);
  const std::int64_t whole = axis.extent;
  axis.extent = whole / 2;
  walk_blocks(axes, starts, visit);
  axis.extent = whole - whole / 2;
  walk_blocks(axes, axis.advance(starts, whole / 2), visit);
  axis.extent = whole;
}

}  // namespace

void for_each_row(const Arrays& arrays, const std::function<void(Row)>& visit) {
  if (arrays[0].size() == 0) return;
  Starts starts{};
  std::ranges::transform(arrays, starts.begin(), &Array::data);
  std::vector<Axis> axes = merged_axes(arrays);
  walk_blocks(axes, starts, visit);
}

}  // namespace kiln::reference
