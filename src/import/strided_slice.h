// NumPy's basic indexing, as TensorFlow and TFLite encode it.
#pragma once

#include "import/evaluator.h"

namespace kiln {

/// An entry of the index has an element in each of the integer vectors, and a bit in each of the masks.
struct StridedSlice {
  Value begin;
  Value end;
  Value strides;
  std::int64_t begin_mask = 0;  // the entry has no beginning
  std::int64_t end_mask = 0;
  std::int64_t ellipsis_mask = 0;
  std::int64_t new_axis_mask = 0;
  std::int64_t shrink_axis_mask = 0;  // the entry is one position, whose axis goes
};

Value strided_slice(Evaluator& evaluator, Value x, const StridedSlice& index);

}  // namespace kiln
