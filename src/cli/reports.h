// What the commands print.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "abi/abi.h"
#include "artifact/contents.h"

namespace kiln::cli {

/// What `kiln inspect` finds.
struct Inspection {
  struct Variant {
    artifact::Code code;
    std::int64_t weight_bytes;
  };
  artifact::Signature signature;
  std::vector<Variant> variants;
};

/// What `kiln bench` finds.
struct Measurement {
  std::string target;
  int threads;
  bool random_inputs;
  std::int64_t runs;
  double minimum_ms, median_ms, p90_ms;
  std::map<std::string, std::vector<std::int64_t>> input_shapes;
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

std::string to_text(const Inspection& inspection);
std::string to_text(const Measurement& measurement);
std::string to_text(const Verification& verification);
/// One line, with the first few elements.
std::string to_text(const std::string& name, const abi::Tensor& output);

std::string to_json(const Inspection& inspection);
std::string to_json(const Measurement& measurement);
std::string to_json(const Verification& verification);

}  // namespace kiln::cli
