#include "lower/plan.h"

#include <algorithm>

namespace kiln::lower {

Dim Place::offset_of(const Index& index) const {
  if (packing) return offset + packing->first.offset_of(index, packing->second);
  Dim total = offset;
  for (std::size_t axis = 0; axis < index.size(); ++axis) total = total + index[axis] * strides[axis];
  return total;
}

Place Plan::add_buffer(Buffer::Kind kind, const Type& type, Value value) {
  buffers.push_back({kind, type, value});
  return {static_cast<BufferId>(buffers.size() - 1), 0, dense_strides(type.shape)};
}

bool Plan::is_whole(const Place& place, Value value) const {
  return buffers[place.buffer].type == value.type() && place.offset == 0;
}

bool Plan::is_early(const Dim& dim) const {
  bool early = true;
  for_each_leaf(dim, [&](const Atom& leaf) { early = early && !late_symbols.contains(leaf.name); });
  return early;
}

bool intersect(const std::set<BufferId>& a, const std::set<BufferId>& b) {
  return std::ranges::any_of(a, [&](BufferId buffer) { return b.contains(buffer); });
}

std::set<BufferId> Plan::reads(const Step& step) const {
  std::set<BufferId> found(step.carried.begin(), step.carried.end());
  for (const Stage& stage : step.stages) {
    for (const Value& value : stage.reads) found.insert(places.at(value).buffer);
    if (stage.source) found.insert(stage.source->buffer);
  }
  for (std::size_t i = 0; step.kind == Step::Kind::kEntry && i < step.node->operands.size(); ++i) {
    if (i == 0 || i > step.carried.size()) found.insert(places.at(step.node->operands[i]).buffer);
  }
  return found;
}

std::set<BufferId> Plan::writes(const Step& step) const {
  std::set<BufferId> found;
  for (const Stage& stage : step.stages) found.insert(stage.destination.buffer);
  if (step.kind == Step::Kind::kEntry) {
    for (const Value& result : step.node->results()) found.insert(places.at(result).buffer);
  }
  return found;
}

std::set<BufferId> Plan::touches(const Step& step) const {
  std::set<BufferId> found = reads(step);
  found.merge(writes(step));
  return found;
}

}  // namespace kiln::lower
