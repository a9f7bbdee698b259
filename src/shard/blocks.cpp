#include "shard/blocks.h"

#include <numeric>

namespace kiln::shard {
namespace {

/// Disjoint sets of factors, each with a number of blocks that divides all their extents.
class Classes {
 public:
  int add(const Dim& extent) {
    parents_.push_back(parents_.size());
    blocks_.push_back(extent);
    return parents_.back();
  }

  /// Factors that could agree only on a single block are left apart.
  void join(int a, int b) {
    a = root(a);
    b = root(b);
    const std::optional<Dim> shared = common_divisor(blocks_[a], blocks_[b]);
    if (!shared || *shared == 1) return;
    parents_[b] = a;
    blocks_[a] = *shared;
  }

  Dim blocks(int factor) { return blocks_[root(factor)]; }

 private:
  int root(int i) {
    while (parents_[i] != i) i = parents_[i] = parents_[parents_[i]];
    return i;
  }

  std::vector<int> parents_;
  Shape blocks_;
};

/// Whether the factor's positions divide the axis between them, with no gap and no overlap.
bool tiles(const Reach& reach, const Rule& rule) {
  return reach.factor != Reach::kNone && !reach.positions && reach.offset == 0 && reach.width == reach.stride &&
         reach.extent == rule.factors[reach.factor].extent * reach.stride;
}

}  // namespace

void agree_on_blocks(const Graph& graph, Rules& rules) {
  Classes classes;
  std::vector<std::vector<int>> members(rules.size());
  for (const Node* node : graph.nodes()) {
    const Rule& rule = rules[node->id];
    for (const Factor& factor : rule.factors) members[node->id].push_back(classes.add(factor.extent));
    for (std::size_t i = 0; i < node->operands.size(); ++i) {
      const Value operand = node->operands[i];
      const Rule& source = rules[operand->id];
      for (std::int64_t axis = 0; axis < operand.rank(); ++axis) {
        const Reach& read = rule.operands[i][axis];
        const Reach& written = source.results[operand.index()][axis];
        if (tiles(read, rule) && tiles(written, source))
          classes.join(members[operand->id][written.factor], members[node->id][read.factor]);
      }
    }
  }
  for (std::size_t id = 0; id < rules.size(); ++id) {
    for (std::size_t i = 0; i < members[id].size(); ++i) rules[id].factors[i].blocks = classes.blocks(members[id][i]);
  }
}

}  // namespace kiln::shard
