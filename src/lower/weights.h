// The constants that an artifact stores, and their layouts.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/graph.h"

namespace kiln::lower {

/// A layout in which a tile of a contraction reads its operand straight through: [batch][strip][depth][width][word],
/// where the columns are cut into strips of `width`, one for each vector, and the last is filled up with zeros.
struct Packing {
  Ints batch_axes;
  Ints depth_axes;  // outermost loop first
  std::int64_t column_axis;
  std::int64_t width;
  Ints word_axes;  // one, if a dot product takes several elements for each lane

  Dim offset_of(const Index& index, const Shape& shape) const;
  /// The number of elements in one strip.
  Dim strip_size(const Shape& shape) const;
  /// That in all the strips.
  Dim size(const Shape& shape) const;
  /// The packed form of `x`.
  Value apply(Value x) const;

  auto operator<=>(const Packing&) const = default;
};

struct Weight {
  Value source;
  /// Takes the source, and gives what is stored.
  Region layout;
  std::int64_t offset;
  std::int64_t bytes;
};

/// Weights lie in the order of their first use, so that a run reads the artifact from end to end.
class WeightTable {
 public:
  /// Adds the weight if it is new.
  const Weight& find(Value source, const std::optional<Packing>& packing = {});
  const std::vector<Weight>& weights() const { return weights_; }

 private:
  std::vector<Weight> weights_;
  std::map<std::pair<const Node*, std::optional<Packing>>, std::size_t> known_;
};

}  // namespace kiln::lower
