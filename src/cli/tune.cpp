#include "cli/tune.h"

#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "cli/data_sets.h"
#include "cli/interpreted.h"
#include "cli/interruption.h"
#include "cli/source.h"
#include "support/error.h"
#include "tune/compiling.h"

namespace kiln::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Finds out now, and not after the search, if it cannot be written.
std::string output_of(const Arguments& arguments) {
  const std::filesystem::path path = *arguments.output;
  if (!path.has_filename()) fail("-o must name a file, not ", quote(path.string()));
  if (access((path.parent_path() / ".").c_str(), W_OK) != 0)
    fail("cannot write ", quote(path.string()), ": ", std::strerror(errno));
  return path;
}

tune::Findings search_within_budget(const tune::Subject& subject, const tune::Choices& start, Clock::time_point begun,
                                    double seconds) {
  ProgressLine line({}, "tuning");
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - begun).count(); };
  const auto should_stop = [&](const tune::Findings& findings) {
    const int signals = DeferredInterruption::count();
    if (signals > 1) DeferredInterruption::check();
    line.update(cat(findings.tried, " tried, ", findings.gains.size(), " faster, ", std::llround(elapsed()), " of ",
                    std::llround(seconds), " s", signals > 0 ? "; confirming them, unless interrupted again" : ""),
                0, 0);
    return signals > 0;
  };
  return tune::search(tune::compiling_builder(subject), start, {[&] { return seconds - elapsed(); }, should_stop});
}

}  // namespace

Tuning tune_model(const Arguments& arguments) {
  const Clock::time_point begun = Clock::now();
  if (!std::isfinite(arguments.budget_seconds) || arguments.budget_seconds <= 0)
    fail("--budget must be a number of seconds above 0");
  if (arguments.target == kReferenceTarget)
    fail("the target \"reference\" is the interpreter, and has nothing to tune");
  if (is_artifact_file(arguments.model)) fail(quote(arguments.model), " is already compiled; tuning needs its source");
  const Target target = pipeline_without(arguments.disabled_passes, target_of(arguments).target()).target;
  if (target.gpu) unsupported("only a model for a CPU can be tuned");
  const int threads = runtime::thread_count(arguments.threads);
  const std::string path = output_of(arguments);
  const tune::Choices start = tune::records_to_extend(path, target, threads).choices;

  const Graph graph = read_source(arguments);
  const DataSet set = read_data_sets(arguments, signature_of(graph)).front();
  tune::Findings findings = search_within_budget({graph, target, arguments.disabled_passes, set.inputs, threads}, start,
                                                 begun, arguments.budget_seconds);

  // The file is read again, since another search may have added to it meanwhile.
  tune::Records records = tune::records_to_extend(path, target, threads);
  records.choices = tune::with_gains(records.choices, findings.gains);
  tune::write_records(path, records);
  const bool interrupted = !findings.complete && DeferredInterruption::count() > 0;
  return {path, std::move(records), set.random, std::move(findings), arguments.budget_seconds, interrupted};
}

}  // namespace kiln::cli
