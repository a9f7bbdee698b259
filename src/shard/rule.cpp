#include "shard/rule.h"

#include <algorithm>

namespace kiln::shard {
namespace {

using enum Factor::Kind;

bool can_cut(const Factor& factor, std::int64_t parts) {
  return !factor.extent.is_constant() || factor.extent.value() >= parts;
}

Range range_of(const Reach& reach, const Range& range) {
  if (reach.positions) {
    if (range.extent() == 0) return {};
    const auto first = reach.positions->begin();
    const auto [least, most] = std::minmax_element(first + range.start.value(), first + range.end.value());
    return {*least, *most + 1};
  }
  const Dim start = range.start * reach.stride + reach.offset;
  if (range.start == range.end) return {};
  const Dim end = (range.end - 1) * reach.stride + reach.offset + reach.width;
  // Only a pad or a concat reaches past the ends, and those are split only where all is known.
  if (!start.is_constant() || !end.is_constant() || !reach.extent.is_constant()) return {start, end};
  const auto clipped = [&](const Dim& at) { return std::clamp<std::int64_t>(at.value(), 0, reach.extent.value()); };
  return {clipped(start), clipped(end)};
}

}  // namespace

Dim Factor::blocks_for(std::int64_t parts) const {
  return blocks.is_constant() && blocks.value() < parts ? extent : blocks;
}

Range Factor::part(std::int64_t number, std::int64_t parts) const {
  if (parts == 1 || extent == 0) return {0, extent};
  const Dim count = blocks_for(parts);
  const Dim unit = floor_div(extent, count);
  return {floor_div(count * number, parts) * unit, floor_div(count * (number + 1), parts) * unit};
}

bool Rule::can_split() const {
  return std::ranges::any_of(factors, [](const Factor& factor) { return factor.kind != kFixed && can_cut(factor, 2); });
}

Axes Rule::partial(const Split& strategy) const {
  Axes axes = 0;
  for (std::size_t i = 0; i < factors.size(); ++i) axes |= factors[i].kind == kReduced ? strategy[i] : 0;
  return is_routed(strategy) ? 0 : axes;
}

Split Rule::layout(int result, const Split& strategy) const {
  Split split;
  for (const Reach& reach : results[result]) split.push_back(reach.factor == Reach::kNone ? 0 : strategy[reach.factor]);
  return split;
}

std::vector<Factor> Rule::axes(int result) const {
  std::vector<Factor> all;
  for (const Reach& reach : results[result])
    all.push_back(reach.factor == Reach::kNone ? Factor{reach.extent, kFixed} : factors[reach.factor]);
  return all;
}

Box Rule::reached(const Reaches& tensor, const Box& part) const {
  Box box;
  box.reserve(tensor.size());
  for (const Reach& reach : tensor) {
    const bool is_whole = reach.factor == Reach::kNone || factors[reach.factor].kind == kFixed;
    box.push_back(is_whole ? Range{0, reach.extent} : range_of(reach, part[reach.factor]));
  }
  return box;
}

Box Rule::covering(const Box& box) const {
  Box part;
  part.reserve(factors.size());
  for (const Factor& factor : factors) part.push_back({0, factor.extent});
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    const Reach& reach = results[0][axis];
    if (reach.factor == Reach::kNone || factors[reach.factor].kind == kFixed) continue;
    const auto& [start, end] = box[axis];
    // What a known extent reaches is clipped, or looked up, and so needs known ends.
    if (reach.extent.is_constant() && !is_static({start, end})) continue;
    if (reach.stride == 1) {
      part[reach.factor] = box[axis];
    } else if (end.is_constant() && reach.stride.is_constant()) {
      part[reach.factor] = {floor_div(start, reach.stride), ceil_div(end, reach.stride)};
    } else if (const auto first = exact_div(start, reach.stride), last = exact_div(end, reach.stride); first && last) {
      part[reach.factor] = {*first, *last};
    }
  }
  return part;
}

Rule Rule::resized(const std::function<Dim(const Dim&)>& size) const {
  Rule rule = *this;
  for (Factor& factor : rule.factors) factor = {size(factor.extent), factor.kind, size(factor.blocks)};
  for (std::vector<Reaches>* tensors : {&rule.operands, &rule.results}) {
    for (Reaches& tensor : *tensors) {
      for (Reach& reach : tensor) {
        for (Dim* dim : {&reach.extent, &reach.stride, &reach.offset, &reach.width}) *dim = size(*dim);
      }
    }
  }
  return rule;
}

Box part_of(const std::vector<Factor>& factors, const Split& split, const Mesh& mesh, std::int64_t rank) {
  Box box;
  box.reserve(factors.size());
  for (std::size_t i = 0; i < factors.size(); ++i)
    box.push_back(factors[i].part(mesh.part(split[i], rank), mesh.parts(split[i])));
  return box;
}

std::vector<Split> splits_of(const std::vector<Factor>& factors, const Mesh& mesh) {
  std::vector<Split> splits{Split(factors.size())};
  for (std::size_t axis = 0; axis < mesh.sizes.size(); ++axis) {
    for (const Split& before : std::vector(splits)) {
      for (std::size_t i = 0; i < factors.size(); ++i) {
        Split split = before;
        split[i] |= 1U << axis;
        const bool is_free = factors[i].kind == kParallel || factors[i].kind == kReduced;
        if (is_free && can_cut(factors[i], mesh.parts(split[i]))) splits.push_back(std::move(split));
      }
    }
  }
  return splits;
}

std::vector<Split> strategies_of(const Rule& rule, const Mesh& mesh) {
  std::vector<Split> strategies = splits_of(rule.factors, mesh);
  if (!rule.route) return strategies;
  const auto [rows, indices] = *rule.route;
  for (Split split : std::vector(strategies)) {
    if (split[rows] == 0 || split[indices] != 0 || (rule.partial(split) & ~split[rows]) != 0) continue;
    split[indices] = split[rows];
    if (can_cut(rule.factors[indices], mesh.parts(split[indices]))) strategies.push_back(std::move(split));
  }
  return strategies;
}

}  // namespace kiln::shard
