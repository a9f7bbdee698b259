#include "cli/compile.h"

#include <sstream>

#include "artifact/writer.h"
#include "cli/interruption.h"
#include "cli/overwriting.h"
#include "cli/sharding.h"
#include "cli/source.h"
#include "embed/c_library.h"
#include "plugins/registry.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

/// Compiles, and gives what then writes the result.
std::function<void()> prepare(const Arguments& arguments, ProgressLine& progress) {
  const std::string& path = arguments.output.value();
  if (!arguments.emits_library()) {
    if (path.ends_with(".a"))
      fail(quote(path), " would be an artifact, which no linker takes; for a library, give --emit c-lib -o libNAME.a");
    return [&path, contents = compile_source(arguments, progress)] {
      write_atomically(path, [&](const OutputFile& file) { write(contents, file); });
    };
  }
  const embed::LibraryFiles files(path);
  const artifact::Artifact artifact = is_artifact_file(arguments.model)
                                          ? read_artifact(arguments)
                                          : in_memory(compile_source(arguments, progress), arguments.model);
  return [=] { write_c_library(artifact, files); };
}

}  // namespace

void compile_command(const Arguments& arguments) {
  if (!arguments.shard.empty() && arguments.emits_library()) unsupported("a sharded model cannot be a C library");
  if (!arguments.shard.empty()) return compile_shares(arguments);
  ProgressLine progress;
  const std::function<void()> write = prepare(arguments, progress);
  const DeferredInterruption interruption;
  write();
}

void compile_for_library(const std::vector<std::string>& words) {
  std::ostringstream help;
  const std::optional<Arguments> arguments = parse_arguments(words, help);
  if (!arguments) fail("the options ask for help, and not for a compile");
  if (!arguments->shard.empty()) unsupported("only the command and Python can shard a model");
  refuse_overwriting(*arguments);
  for (const std::string& path : arguments->plugins) plugins::load(path);
  ProgressLine unseen(ProgressLine::kNever);
  prepare(*arguments, unseen)();
}

}  // namespace kiln::cli
