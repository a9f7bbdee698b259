// The nodes that carry a request through the passes.
#pragma once

#include "ir/graph.h"
#include "shard/request.h"

namespace kiln::shard {

/// `graph`, with a mark on each annotated tensor and at each output. Fails, with the rule that it breaks, if the
/// request is invalid.
Graph mark(const Graph& graph, const Request& request);

/// A mark computes nothing.
bool is_mark(const Node& node);
/// The output that a mark stands for.
std::optional<int> output_of(const Node& mark);
/// The name that a mark has an annotation under.
std::optional<std::string> annotation_of(const Node& mark);

/// Of the source, or of what `mark` gives.
bool is_state(Value output);
/// The input that an output overwrites, or is the next value of.
std::optional<int> tied_input(const Graph::Output& output);
/// The inputs of which each rank has only its part: those asked for, and the state.
std::set<int> local_inputs(const Graph& graph, const Request& request);

}  // namespace kiln::shard
