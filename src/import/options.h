// What a user can say about a model when reading it, whatever its format.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/tensor.h"

namespace kiln {

/// A line for the end of an error about a shape that may have been split inside a word.
inline constexpr const char* kCommaHint =
    "\n  --shape splits at every x; if a symbol's name has one, use commas, as in batch,max_length";

struct ReadOptions {
  /// A size, or the name of a symbol.
  using Extent = std::variant<std::int64_t, std::string>;

  /// Input shapes that replace what the file declares, fixed sizes too.
  std::map<std::string, std::vector<Extent>> shapes;
  /// Sizes for every input dimension of that name.
  std::map<std::string, std::int64_t> dimensions;
  /// Whether a size in `shapes` also goes to the other inputs' dimensions that have the name that it replaces.
  bool share_sizes = false;
  /// Named tensors at which to cut the graph.
  std::optional<std::vector<std::string>> inputs;
  std::optional<std::vector<std::string>> outputs;
  /// Where the weights are, if not beside the model.
  std::optional<std::string> weights;
  /// Inputs that become constants. Each is converted to the input's type, which may round a float but change nothing
  /// else.
  std::map<std::string, Tensor> constants;
  /// Inputs that are to be state, and so start as zeros. One for which the file has another value is refused.
  std::vector<std::string> state;
  /// Which of its signatures to read, if the model has several.
  std::optional<std::string> signature;
  /// Told of each file that the model leads to, besides the one that was named. It may refuse.
  std::function<void(const std::string& path)> before_opening;
};

}  // namespace kiln
