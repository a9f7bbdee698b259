// A model before and after training.
#pragma once

#include <map>
#include <set>
#include <string>

#include "ir/graph.h"

namespace kiln::train {

/// The state of `graph` that is more than the statistics of batch norms in training mode, or counts that nothing reads.
std::set<std::string> lasting_state(const Graph& graph);
/// `graph`, which has no lasting state, with each of its variables as the weight that it starts as.
Graph without_state(const Graph& graph);

/// The running statistics of batch norms in training mode.
std::set<std::string> moving_weights(const Graph& graph);

/// `graph`, with those weights as further inputs of their names.
Graph with_weights_as_inputs(const Graph& graph, const std::set<std::string>& names);

/// `graph`, which takes some weights of `model` as inputs. Where it still holds one, as it does if a loss calls the
/// model again, that becomes the input too.
Graph sharing_weights(const Graph& graph, const Graph& model);

/// `graph` in inference mode, with other values for some weights.
Graph for_inference(const Graph& graph, const std::map<std::string, Tensor>& weights);

}  // namespace kiln::train
