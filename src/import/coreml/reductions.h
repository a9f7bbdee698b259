// The reductions that both kinds of model have. Each keeps its axes.
#pragma once

#include "ops/norms.h"

namespace kiln::coreml {

template <Function combiner>
Value kept(Value x, const Ints& axes) {
  return ops::reduce(combiner, x, axes, ops::kKeepDims);
}

template <int order>
Value kept_norm(Value x, const Ints& axes) {
  return ops::vector_norm(x, order, axes, ops::kKeepDims);
}

inline Value kept_mean(Value x, const Ints& axes) { return ops::mean(x, axes, ops::kKeepDims); }
inline Value kept_log_sum_exp(Value x, const Ints& axes) { return ops::log_sum_exp(x, axes, ops::kKeepDims); }

inline Value kept_sum_of_squares(Value x, const Ints& axes) { return ops::sum(x * x, axes, ops::kKeepDims); }

}  // namespace kiln::coreml
