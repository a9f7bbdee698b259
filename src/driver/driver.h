// The whole pipeline: from a model's file to a graph, and from a graph to an artifact's contents.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "artifact/contents.h"
#include "driver/pipeline.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln {

/// Reads a model. Its format is told from its content.
Graph read_model(const std::string& file_or_folder, const ReadOptions& options);

/// Reads a model held in memory. The graph keeps no reference to `bytes`.
Graph read_model(std::span<const std::byte> bytes, const ReadOptions& options);

/// The names, types and shapes of the ports of `graph`, and which of them are state.
artifact::Signature signature_of(const Graph& graph);

struct CompileOptions {
  Pipeline pipeline = pipeline_without({});
  /// Puts guard pages round every buffer, to catch generated code that passes an end. Slow.
  bool guard_pages = false;
  /// A folder that gets the IR after each stage.
  std::optional<std::string> dump;
  /// Told which stage is running, and how many of its steps are done. It may throw to cancel. Weights report as they
  /// are produced, so it must stay valid until the contents are written.
  std::function<void(std::string_view stage, std::int64_t done, std::int64_t total)> progress;
  /// The names of the back ends that may take parts of the graph. Earlier ones choose first.
  std::vector<std::string> backends;
};

/// Compiles `graph`. The result keeps alive all that its weights need.
artifact::Contents compile(const Graph& graph, const CompileOptions& options);

}  // namespace kiln
