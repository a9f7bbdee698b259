#include "autodiff/recomputation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "autodiff/safe_indices.h"
#include "ir/estimates.h"
#include "ops/gradients.h"
#include "passes/queries.h"

namespace kiln::autodiff {
namespace {

/// A cut may be this share of a segment away from its even place, to find a narrower spot.
constexpr double kSlack = 0.4;

double bytes_of(const Node& node) {
  double bytes = 0;
  for (const Type& type : node.types) bytes += typical(product(type.shape)) * size_of(type.dtype);
  return node.operands.empty() ? 0 : bytes;
}

/// For each node, the bytes that are computed before it and used by it or after it.
std::vector<double> live_bytes(const std::vector<const Node*>& nodes) {
  std::vector<int> last_use(nodes.size());
  for (const Node* node : nodes) {
    for (const Value& operand : node->operands) last_use[operand->id] = node->id;
  }
  std::vector<double> changes(nodes.size() + 1);
  for (const Node* node : nodes) {
    if (last_use[node->id] == 0) continue;
    changes[node->id + 1] += bytes_of(*node);
    changes[last_use[node->id] + 1] -= bytes_of(*node);
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return changes;
}

std::vector<int> segment_starts(const std::vector<const Node*>& nodes) {
  std::vector<double> before{0};
  for (const Node* node : nodes) before.push_back(before.back() + (node->op->is_view() ? 0 : bytes_of(*node)));
  const std::vector<double> live = live_bytes(nodes);
  // k cuts keep k times what is live, and a segment holds a kth of the whole.
  const double usual = std::reduce(live.begin(), live.end()) / live.size();
  const int count = std::sqrt(before.back() / std::max(usual, 1.0));
  const double size = before.back() / std::max(count, 1);

  std::vector<int> starts{0};
  for (int cut = 1; cut < count; ++cut) {
    const auto position = [&](double segments) {
      return std::ranges::lower_bound(before, segments * size) - before.begin();
    };
    const int best =
        std::min_element(live.begin() + position(cut - kSlack), live.begin() + position(cut + kSlack)) - live.begin();
    if (best > starts.back() && best < std::ssize(nodes)) starts.push_back(best);
  }
  return starts;
}

bool may_repeat(const Node& node) {
  return !node.operands.empty() && node.types.size() == 1 && node.defined_symbols().empty() &&
         passes::regions_of(node).empty() && !node.is(Primitive::kExternal);
}

}  // namespace

Recomputation::Recomputation(const std::vector<const Node*>& nodes, bool is_enabled) : nodes_(nodes) {
  if (is_enabled) starts_ = segment_starts(nodes);
}

const Node& Recomputation::stand_in(const Node& node) {
  // The last segment has only just been computed.
  if (node.id < starts_.back()) {
    while (node.id < starts_.back()) starts_.pop_back();
    copy_segment(starts_.back(), node.id);
  }
  const auto copy = copies_.find(node.id);
  return copy == copies_.end() ? node : *copy->second;
}

void Recomputation::copy_segment(int first, int last) {
  copies_.clear();
  const auto again = [&](Value x) {
    if (const auto copy = copies_.find(x->id); copy != copies_.end()) return copy->second->result();
    return passes::behind_views(x)->is(Primitive::kConstant) ? x : ops::barrier(x);
  };
  for (int id = first; id <= last; ++id) {
    const Node& node = *nodes_[id];
    if (!may_repeat(node)) continue;
    node.graph->set_origins(node.origins);
    Values operands(node.operands.size());
    std::ranges::transform(node.operands, operands.begin(), again);
    copies_[id] = &node.graph->add_like(node, operands_to_repeat(node, operands));
  }
}

}  // namespace kiln::autodiff
