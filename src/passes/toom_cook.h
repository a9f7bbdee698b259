// The matrices of Winograd's minimal filtering, which come from multiplying polynomials by their values at some points.
#pragma once

#include <span>

#include "ir/tensor.h"

namespace kiln::passes {

/// Of float64. The correlation of `data` with `taps` is `output * ((filter * taps) . (input * data))`.
struct ToomCook {
  Tensor input;
  Tensor filter;
  Tensor output;
};

/// There is a product for each of `points`, and one for infinity.
ToomCook toom_cook(std::span<const double> points, std::int64_t taps);

}  // namespace kiln::passes
