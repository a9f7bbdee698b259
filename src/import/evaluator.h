// Shape arithmetic. A model computes shapes with ordinary operators on small tensors, so an importer converts those as
// it does any others, and asks here for the elements of a tensor that is used as a shape.
#pragma once

#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "ir/graph.h"

namespace kiln {

/// Finds the elements that depend only on constants and dimensions, by following each back through the primitives.
/// It may add checks to the graph: that a size fits the narrow type that the model computes it in, for one.
class Evaluator {
 public:
  /// A whole number or a bool is a `Dim`, whatever its type.
  using Element = std::variant<Dim, double>;

  /// All the elements of an integer or bool tensor, if all are known.
  std::optional<Shape> known_dims(Value x);
  /// All the elements, if all are constants.
  std::optional<Ints> known_integers(Value x);
  std::optional<std::vector<double>> known_reals(Value x);

  /// The elements of an integer tensor. Those that depend on data become fresh symbols, and must not be negative.
  Shape extents(Value x);
  /// The same for elements of either sign.
  Shape offsets(Value x);

 private:
  using Result = std::optional<Element>;

  std::vector<Result> elements(Value x);
  Result element(Value x, const Index& index);
  Result compute(const Node& node, const Index& index);
  Result map_element(const Node& node, const Index& index);
  Result reduce_element(const Node& node, const Index& index);
  Result concat_element(const Node& node, Index index);
  Result gather_element(const Node& node, const Index& index);

  std::map<std::pair<Value, Ints>, Result> memo_;
  int depth_ = 0;
};

/// 1 where `a < b`, otherwise 0.
Dim is_less(const Dim& a, const Dim& b);

}  // namespace kiln
