// How far a quantised model is from the one that it was made of.
#pragma once

#include "quantize/choose.h"

namespace kiln::quantize {

struct OutputError {
  std::string name;
  /// The root of the sum of the squared differences, over that of the squared numbers. For integers and bools, the
  /// share that differ. A result of another shape counts as zeros.
  double relative;
  double largest;
};

struct LayerError {
  std::string name;
  /// That of the worst output, if only this layer is quantised.
  double relative;
};

std::vector<OutputError> output_errors(const Graph& graph, const Recipe& recipe, const Batches& batches,
                                       const Compiler& compile);
/// The worst comes first. It takes a run for each layer, so it uses only the first batch.
std::vector<LayerError> layer_errors(const Graph& graph, const Recipe& recipe, const Batches& batches,
                                     const Compiler& compile);

}  // namespace kiln::quantize
