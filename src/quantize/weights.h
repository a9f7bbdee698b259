// Rounding the weight of a layer.
#pragma once

#include "quantize/layers.h"
#include "quantize/recipe.h"

namespace kiln::quantize {

/// What stands for `weight`, a copy of that of `layer`: codes or narrow floats, and their conversion to its type.
/// Fails if it has a number that they cannot hold.
Value rounded_weight(const Layer& layer, Value weight, const LayerRecipe& recipe);

}  // namespace kiln::quantize
