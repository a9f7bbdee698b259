// What an importer reads from.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace kiln {

struct ModelFile {
  std::span<const std::byte> bytes;
  /// Keeps `bytes` alive. The graph's weights are ranges of them, and share it.
  std::shared_ptr<const void> owner;
  /// The model's other files are found beside it. None for a model in memory.
  std::optional<std::string> path;
};

}  // namespace kiln
