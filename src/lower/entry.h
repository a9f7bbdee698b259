// The entry point while it is being built: what the code of every region shares.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "loop/builder.h"
#include "lower/lower.h"
#include "lower/plan.h"

namespace kiln::lower {

using Addresses = std::vector<loop::Register>;

struct Entry {
  const Target& target;
  const Options& options;
  loop::Builder builder{loop::Routine::Kind::kEntry};
  WeightTable weights;
  Lowered result;
  /// By their text, so that identical kernels compile once.
  std::map<std::string, std::int64_t> kernels;
};

/// Emits the code of a graph whose inputs are at `inputs` and whose symbols are bound. Each output is either where its
/// alias says, or newly allocated.
Addresses emit_graph(Entry& entry, const Graph& graph, const Addresses& inputs, const Aliases& aliases, bool outermost);

/// Emits a node of a `Step::Kind::kEntry`, and binds the symbols that it defines. A compact and a back end write to
/// `room`.
Addresses emit_node(Entry& entry, const Node& node, const Addresses& operands, const Addresses& room);

/// A bool or an int64 that a kernel has written.
loop::Register read_scalar(Entry& entry, DType dtype, loop::Register address);

/// A tensor's extents in memory, as the runtime takes them.
loop::Register store_shape(loop::Builder& builder, const Shape& shape);

}  // namespace kiln::lower
