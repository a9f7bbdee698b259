// What the commands print.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "abi/abi.h"
#include "analysis/summary.h"
#include "artifact/contents.h"
#include "quantize/errors.h"
#include "shard/report.h"
#include "tune/search.h"

namespace kiln::cli {

/// What `kiln inspect` finds.
struct Inspection {
  struct Variant {
    artifact::Code code;
    std::int64_t weight_bytes;

    /// On one thread, without the inputs.
    std::optional<std::int64_t> peak_bytes() const {
      const std::optional<artifact::Footprint>& it = code.footprint;
      if (!it) return std::nullopt;
      return weight_bytes + it->arena_bytes + it->scratch_bytes + it->heap_bytes;
    }
  };
  std::string name;
  artifact::Signature signature;
  std::vector<Variant> variants;
  /// An artifact holds no graph.
  std::optional<analysis::Summary> graph;
};

/// What `kiln bench` finds.
struct Measurement {
  std::string target;
  int threads;
  std::int64_t ranks = 1;
  bool random_inputs;
  std::int64_t runs;
  double minimum_ms, median_ms, p90_ms;
  std::map<std::string, std::vector<std::int64_t>> input_shapes;
};

/// What `kiln profile` finds. Rates are in a second.
struct Profile {
  struct Kernel {
    std::int64_t number;
    artifact::KernelSummary summary;
    std::int64_t launches;
    double seconds, operations, bytes;
    /// The least time that its arithmetic would take on this machine, and the least that its bytes would.
    double compute_seconds, memory_seconds;

    double roofline_share() const { return std::max(compute_seconds, memory_seconds) / seconds; }
    const char* bound() const { return compute_seconds >= memory_seconds ? "compute" : "memory"; }
  };
  struct Event {
    std::int64_t kernel;  // in `kernels`
    double start_seconds, seconds;
  };

  std::string target;
  int threads;
  bool random_inputs;
  std::int64_t runs;
  double seconds;
  double peak_operations, weight_bandwidth;
  std::vector<Kernel> kernels;
  /// The launches of one run.
  std::vector<Event> events;
};

/// What `kiln verify` finds.
struct Verification {
  struct Output {
    std::string name;
    std::optional<std::string> difference;
  };
  struct Run {
    /// Its data set's folder, if it has one.
    std::string name;
    bool against_interpreter;
    bool random_inputs;
    std::vector<Output> outputs;
    /// The error, if the model gave no outputs.
    std::optional<std::string> failure;

    bool matches() const;
  };
  /// kImport means that compiled code matches the interpreter, so the expected outputs may be at fault too.
  /// kRandom means that the node draws numbers without a seed, so that no search can be made.
  enum class Stage { kImport, kPass, kLowering, kRandom };
  /// A name that is not known is empty.
  struct Fault {
    Stage stage;
    std::string node;
    std::string pass;
  };

  bool weights_checked = false;
  std::vector<Run> runs;
  /// For the first run that differs, if the model is a source that was compiled, and the interpreter takes its inputs.
  std::optional<Fault> fault;

  bool matches() const;
};

/// What `kiln tune` finds.
struct Tuning {
  std::string path;
  /// As they were saved.
  tune::Records records;
  bool random_inputs;
  tune::Findings findings;
  double budget_seconds;
  /// Whether a signal ended the search early.
  bool interrupted;
};

/// What `kiln quantize` finds.
struct Quantization {
  /// None if the recipe was given.
  std::optional<std::string> path;
  std::string mode;
  bool random_inputs;
  std::int64_t runs;
  quantize::Choice choice;
  std::vector<quantize::OutputError> outputs;
  std::vector<quantize::LayerError> layers;
};

/// A line of `kiln devices`. One with no name stands for a target that has no device.
struct Device {
  std::string target;
  std::int64_t number = 0;
  std::string name;
  std::int64_t memory_bytes = 0;
  bool is_chosen = false;
  /// Why it cannot run models, and why none can be compiled for it here. Either may be empty.
  std::string problem;
  std::string cannot_compile;
};

std::string to_text(const std::vector<Device>& devices);
std::string to_text(const Inspection& inspection);
std::string to_text(const Measurement& measurement);
std::string to_text(const Profile& profile);
std::string to_text(const Verification& verification);
std::string to_text(const Tuning& tuning);
std::string to_text(const Quantization& quantization);
std::string to_text(const shard::Report& plan);
/// One line, with the first few elements.
std::string to_text(const std::string& name, const abi::Tensor& output);

std::string to_json(const std::vector<Device>& devices);
std::string to_json(const Inspection& inspection);
std::string to_json(const Measurement& measurement);
std::string to_json(const Profile& profile);
std::string to_json(const Verification& verification);
std::string to_json(const Tuning& tuning);
std::string to_json(const Quantization& quantization);
std::string to_json(const shard::Report& plan);
/// A page that needs no other file. `profile` may be null.
std::string to_html(const Inspection& inspection, const Profile* profile);
/// The layers of the graph, for that page.
std::string layers_to_json(const analysis::Summary& graph);
/// In the format of chrome://tracing and Perfetto.
std::string to_chrome_trace(const Profile& profile);

}  // namespace kiln::cli
