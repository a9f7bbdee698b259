// Keras hides a score by making it very low, but finite. So a row that is all hidden still has weights, and they show
// in the output at the padding.
#pragma once

#include "import/keras/version.h"
#include "ops/map.h"

namespace kiln::keras {

/// From then on such a row is made zero.
inline constexpr Version kSoftmaxZeroesHidden{3, 10};

/// `selects` puts the low score in the place of one that is hidden. Otherwise it is added to it.
inline Value hide_scores(Value scores, Value visible, bool selects) {
  const Value low = ops::scalar_like(scores, scores.dtype() == DType::kFloat16 ? -3e4 : -1e9);
  return ops::where(visible, scores, selects ? low : scores + low);
}

}  // namespace kiln::keras
