// One step of training as one graph: the loss, its gradients, and the updates.
#pragma once

#include <string>
#include <vector>

#include "train/optimizers.h"

namespace kiln::train {

/// The scalar inputs of a step: the learning rate as float64, the number of steps so far as int64, and the seed of its
/// random numbers as uint64.
inline constexpr std::string_view kRate = "optimizer.lr";
inline constexpr std::string_view kSteps = "optimizer.steps";
inline constexpr std::string_view kSeed = "optimizer.seed";

std::string slot_name(const std::string& weight, const Slot& slot);

/// `graph` has the weights among its inputs, and the loss as its one output. The step also takes the optimizer's
/// tensors. It gives the loss, and overwrites the inputs `trained`, their slots, the running statistics and the count
/// of steps.
///
/// Nothing is written until the loss is known to be finite, and nothing after that can fail on a bad batch.
Graph training_step(const Graph& graph, const std::vector<std::string>& trained, const Optimizer& optimizer,
                    bool recompute);

}  // namespace kiln::train
