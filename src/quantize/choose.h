// Making a recipe, and measuring what it costs.
#pragma once

#include "quantize/recipe.h"
#include "verify/engine.h"

namespace kiln::quantize {

/// The inputs of each of some runs.
using Batches = std::vector<verification::Tensors>;
/// Compiles a graph for this machine.
using Compiler = std::function<verification::Engine(const Graph&)>;

struct Request {
  Storage weights;
  std::int64_t block_size = 0;
  bool quantizes_inputs = false;
};

struct FloatLayer {
  std::string name;
  std::string reason;
};

struct Choice {
  Recipe recipe;
  std::vector<FloatLayer> float_layers;
};

/// The codes of an input span the least and the greatest value that it takes in `batches`.
Choice choose_recipe(const Graph& graph, const Request& request, const Batches& batches, const Compiler& compile);

}  // namespace kiln::quantize
