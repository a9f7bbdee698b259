// Padding beyond the primitive's: amounts that are negative, which crop, and borders made of the tensor's own elements.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

Value pad_or_crop(Value x, Value fill, const Shape& before, const Shape& after);

/// NumPy's padding modes of these names.
enum class Border { kEdge, kReflect, kWrap };

/// Crops first, so a border never shows what was cropped.
Value extend(Value x, Border border, const Shape& before, const Shape& after);

}  // namespace kiln::ops
