// From the MODEL of a command line, a source model or an artifact, to what a command needs of it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "abi/abi.h"
#include "artifact/contents.h"
#include "artifact/reader.h"
#include "cli/arguments.h"
#include "cli/progress.h"
#include "cli/reports.h"
#include "driver/driver.h"
#include "runtime/context.h"
#include "runtime/output.h"
#include "tune/records.h"

namespace kiln::cli {

bool is_artifact_file(const std::string& path);

/// A source model, as the options have it.
Graph read_source(const Arguments& arguments);

/// Each reads the model, and refuses the options that only a compile takes.
artifact::Artifact read_artifact(const Arguments& arguments);
Graph read_for_interpreter(const Arguments& arguments);

tune::TunedTarget target_of(const Arguments& arguments);
/// Refuses the interpreter.
tune::TunedTarget compiled_target_of(const Arguments& arguments);
/// After a compile, says on standard error if it followed none of the records.
void note_unused_records(const tune::TunedTarget& tuned);
/// They refer to `progress`.
CompileOptions compile_options_of(const Arguments& arguments, Pipeline pipeline, ProgressLine& progress);

artifact::Artifact in_memory(const artifact::Contents& contents, const std::string& name);

/// Reads and compiles a source model, or with --shard this rank's share. `progress` must live until the contents have
/// been written.
artifact::Contents compile_source(const Arguments& arguments, ProgressLine& progress);

struct Runner {
  /// With the state's ports, which `state` loads and `run` lacks.
  artifact::Signature signature;
  std::string target;
  int threads;
  runtime::State& state;
  std::function<std::vector<runtime::Output>(std::span<const abi::Tensor>)> run;
};

/// Loads an artifact, or compiles a source model in memory.
std::shared_ptr<runtime::Context> make_context(const Arguments& arguments);

/// Loads an artifact, compiles a source model in memory, or hands it to the interpreter.
Runner make_runner(const Arguments& arguments);

}  // namespace kiln::cli
