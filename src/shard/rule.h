// How a node can be split: its factors, and the part of each operand that a range of them needs.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "shard/box.h"
#include "shard/mesh.h"

namespace kiln::shard {

struct Factor {
  enum class Kind {
    kParallel,
    kReduced,  // each part gives a partial result
    kRouted,   // it is split only along with the rows of a table
    kFixed,
  };

  Dim extent;
  Kind kind = Kind::kParallel;
  /// Cuts fall between this many equal blocks, if there are enough to go round: so a head stays in one piece.
  Dim blocks = extent;

  Dim blocks_for(std::int64_t parts) const;
  /// Parts differ by at most a block.
  Range part(std::int64_t number, std::int64_t parts) const;
};

/// How an axis follows a factor: its position `i` reaches `width` elements from `i * stride + offset` on, as far as
/// they exist. A width above the stride makes a halo. With no factor, the whole axis is reached.
struct Reach {
  static constexpr int kNone = -1;

  Dim extent;
  int factor = kNone;
  Dim stride = 1;
  Dim offset = 0;
  Dim width = 1;
  /// In place of those three, the element that each position reaches.
  std::shared_ptr<const Ints> positions;
};
using Reaches = std::vector<Reach>;

struct Rule {
  /// Two factors of a lookup or an update. Where both are cut along the same axes, each index goes to its row's owner.
  struct Route {
    int rows;
    int indices;
  };

  std::vector<Factor> factors;
  std::vector<Reaches> operands;
  std::vector<Reaches> results;
  std::optional<Route> route;

  bool can_split() const;
  bool is_routed(const Split& strategy) const {
    return route && (strategy[route->rows] & strategy[route->indices]) != 0;
  }
  /// The mesh's axes along which the results have yet to be combined.
  Axes partial(const Split& strategy) const;
  Split layout(int result, const Split& strategy) const;
  /// A factor for each axis of a result, to cut it by.
  std::vector<Factor> axes(int result) const;

  /// What the ranges `part` of the factors reach of a tensor.
  Box reached(const Reaches& tensor, const Box& part) const;
  /// The least ranges of the factors that compute `box` of the one result.
  Box covering(const Box& box) const;

  /// With `size` applied to each dimension.
  Rule resized(const std::function<Dim(const Dim&)>& size) const;
};

/// A node that there is no way to split has no factors, and so is replicated.
Rule rule_of(const Node& node);
Rule replicated_rule(const Node& node);
/// The operands, if there are any, and the result have one shape, with a factor for each axis.
Rule elementwise_rule(const Node& node);

/// The greatest that can be proved to divide both.
std::optional<Dim> common_divisor(const Dim& a, const Dim& b);

/// The ranges of `factors` that are those of `rank`.
Box part_of(const std::vector<Factor>& factors, const Split& split, const Mesh& mesh, std::int64_t rank);

/// Every way to give each axis of `mesh` to a factor or to none. No part of a known extent is empty.
std::vector<Split> splits_of(const std::vector<Factor>& factors, const Mesh& mesh);
/// Those of its factors, and the routed ones.
std::vector<Split> strategies_of(const Rule& rule, const Mesh& mesh);

}  // namespace kiln::shard
