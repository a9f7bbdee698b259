// A model's inputs: what its file declares, as amended by the user's options.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "import/item.h"
#include "import/options.h"

namespace kiln {

struct DeclaredInput {
  std::string name;
  DType dtype;
  /// None if even the rank is unknown. An extent that has neither a size nor a name is the empty string.
  std::optional<std::vector<ReadOptions::Extent>> shape;
  /// If so, the type and shape are those of its tensors.
  bool is_sequence = false;
  bool is_optional = false;
};

/// Adds each as an input of `graph`, or as a constant if `options` binds it. Fails if an option applies to nothing.
std::map<std::string, Item> add_inputs(Graph& graph, const std::vector<DeclaredInput>& inputs,
                                       const ReadOptions& options);

/// Fails if a check that every run of `graph` makes leaves one size to a symbol that the user introduced.
void expect_symbols_free(const Graph& graph, const std::vector<DeclaredInput>& inputs, const ReadOptions& options);

/// Lines for the end of an error, one for each input whose shape the user replaced.
std::string replaced_shapes(const std::vector<DeclaredInput>& inputs, const ReadOptions& options);

}  // namespace kiln
