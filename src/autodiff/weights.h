// Finding the weights that have names.
#pragma once

#include <vector>

#include "ops/named_weights.h"

namespace kiln::autodiff {

struct Weight {
  ops::WeightName name;
  /// One of the nodes that hold it.
  Value value;
};

/// The named weights of `graph`, in the order in which it first has them. The statistics that a batch norm takes are no
/// parameters, whatever the model's format says.
std::vector<Weight> weights_of(const Graph& graph);

}  // namespace kiln::autodiff
