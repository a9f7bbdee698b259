// Sizes come from the caller and from data, and their products must not wrap round to something small.
#pragma once

#include <map>

#include "ir/graph.h"
#include "loop/builder.h"

namespace kiln::lower {

/// Checks, in floating point, each product of symbols in the shapes of a graph's values.
class SizeChecks {
 public:
  explicit SizeChecks(const Graph& graph);

  /// Emits the checks that have not been emitted yet and use none of the symbols `unbound`.
  void emit(loop::Builder& builder, const std::set<std::string>& unbound);

 private:
  void add(const Dim& dim);

  /// Each product, with the largest coefficient that it has anywhere.
  std::map<Dim, double, DimOrder> pending_;
};

}  // namespace kiln::lower
