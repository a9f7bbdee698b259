// Looking at what a graph is lowered to.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "lower/lower.h"
#include "support/differential.h"

namespace kiln {

/// Parses a graph, in which each input whose name starts with "w" becomes a weight of random values.
Graph with_weights(std::string_view text);

/// A graph after the passes, lowered.
struct Lowering {
  explicit Lowering(const Graph& source, const Target& target = find_target("x86-64-v4"));

  /// Of each launch.
  std::vector<std::string> strategies() const;
  /// How many instructions of the entry point call `service`.
  int calls(loop::Service service) const;
  /// Zero if the entry point asks for no arena. The graph must be static.
  std::int64_t arena_bytes() const;

  Graph graph;
  lower::Lowered lowered;
};

/// Expects the graph to match the interpreter, and gives the strategy of each launch.
std::vector<std::string> checked_strategies(std::string_view text, const std::vector<Sizes>& sizes = {Sizes()});

}  // namespace kiln
