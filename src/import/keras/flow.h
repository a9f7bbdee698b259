// What passes from layer to layer.
#pragma once

#include <memory>
#include <vector>

#include "import/keras/model.h"
#include "ir/graph.h"

namespace kiln::keras {

/// A tensor, and the mask that Keras keeps on it: bools over its leading axes, true where it is not padding. Copies are
/// one tensor to Keras, and so share their mask.
class Flow {
 public:
  Flow(Value value = {}, Value mask = {}) : value_(value), mask_(std::make_shared<Value>(mask)) {}

  /// Null if it depends on a layer that was refused.
  Value value() const { return value_; }
  /// Null if it has none.
  Value mask() const { return *mask_; }
  void erase_mask() const { *mask_ = {}; }

 private:
  Value value_;
  std::shared_ptr<Value> mask_;
};
using Flows = std::vector<Flow>;

using Arguments = BasicArguments<Flow>;

}  // namespace kiln::keras
