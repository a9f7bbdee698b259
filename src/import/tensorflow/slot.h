// How an operand passes into and out of a region, which takes only items.
#pragma once

#include <exception>
#include <optional>

#include "import/tensorflow/operand.h"

namespace kiln::tensorflow {

/// Thrown out of a region that was begun on an assumption which it has now shown to be wrong, so that it is begun anew.
struct Revised : std::exception {};

/// One result of all the branches of a conditional, or one value of a loop in all its iterations.
class Slot {
 public:
  /// Makes it suit `operand`, which comes out of `region`, or with none lies outside. The result is whether what was
  /// packed before is now of the wrong kind.
  bool admit(const Operand& operand, const Draft* region);

  /// Whether it needs an item. Handles and the like do not exist at run time.
  bool travels() const;
  /// For an operand that has been admitted.
  Item pack(Draft& draft, const Operand& operand) const;
  /// Takes an item from the front of `items` if it travels.
  Operand unpack(std::span<const Item>& items) const;

 private:
  bool admit_list(TensorList list, const Draft* region);

  /// The most general of those that were admitted.
  std::optional<Operand> model_;
  /// What the elements of a blank list become, where it meets one that is not.
  Shape element_;
  bool has_blank_ = false;
  bool has_inner_extent_ = false;
};

}  // namespace kiln::tensorflow
