// What the command line says.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace kiln::cli {

enum class Command { kCompile, kRun, kBench, kProfile, kInspect, kVerify, kTune, kQuantize, kPlan, kDevices };

/// Options as they were typed. Those that repeat hold NAME=VALUE.
struct Arguments {
  Command command;
  std::string model;
  std::optional<std::string> output;
  bool json = false;
  std::string emit = "artifact";
  std::optional<std::string> html;

  std::optional<std::string> weights;
  std::optional<std::string> signature;
  std::optional<std::string> target;
  std::vector<std::string> shapes;
  std::vector<std::string> dimensions;
  std::vector<std::string> constants;
  std::vector<std::string> states;
  std::optional<std::string> dump;
  bool guard_pages = false;
  std::vector<std::string> disabled_passes;
  std::vector<std::string> plugins;
  std::vector<std::string> backends;
  std::optional<std::string> tuning;
  std::optional<std::string> quantization;
  std::optional<std::string> gradients;
  bool recompute = false;

  /// Each is "auto" or an annotation.
  std::vector<std::string> shard;
  std::optional<std::int64_t> devices;
  std::optional<std::string> memory;
  std::vector<std::string> parts;
  std::vector<std::string> expected_sizes;
  std::optional<std::string> link_speed;
  std::optional<double> link_latency;

  std::vector<std::string> inputs;
  std::optional<std::string> input_archive;
  std::optional<std::string> expected;
  int threads = 0;
  std::optional<int> runs;
  std::optional<std::string> trace;
  double budget_seconds = 60;
  std::string mode = "int8";
  std::optional<int> block_size;
  bool reduce_range = false;

  bool emits_library() const { return emit == "c-lib"; }
  bool uses_random_inputs() const {
    return command != Command::kCompile && command != Command::kInspect && command != Command::kPlan &&
           inputs.empty() && !input_archive && !expected;
  }
};

/// Parses the words after the program's name. Gives nothing if they ask for help or the version, which it prints.
std::optional<Arguments> parse_arguments(const std::vector<std::string>& words, std::ostream& help);

}  // namespace kiln::cli
