// Following a recipe.
#pragma once

#include "ir/graph.h"
#include "quantize/recipe.h"

namespace kiln::quantize {

/// Fails if the recipe is another model's.
Graph apply_recipe(const Graph& graph, const Recipe& recipe);

/// For measuring: it has a last input more, a bool for each layer of the recipe, that says whether to quantise it.
/// Layers in branches and loops stay as they are.
Graph with_switches(const Graph& graph, const Recipe& recipe);

}  // namespace kiln::quantize
