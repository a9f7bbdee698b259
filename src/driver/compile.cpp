#include <algorithm>

#include "codegen/codegen.h"
#include "delegate/regions.h"
#include "driver/driver.h"
#include "driver/dump.h"
#include "driver/gpu.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "loop/printer.h"
#include "loop/verifier.h"
#include "lower/lower.h"
#include "passes/optimize.h"
#include "plugins/registry.h"
#include "reference/interpreter.h"
#include "support/error.h"

namespace kiln {
namespace {

using Progress = std::function<void(std::int64_t done, std::int64_t total)>;

Progress progress_of(const CompileOptions& options, std::string_view stage) {
  return [report = options.progress, stage](std::int64_t done, std::int64_t total) {
    if (report) report(stage, done, total);
  };
}

/// Each holds on to `graph`, which its source is part of.
std::vector<artifact::PendingWeight> pending_weights(const std::vector<lower::Weight>& weights,
                                                     const std::shared_ptr<const Graph>& graph,
                                                     const Progress& progress) {
  std::vector<artifact::PendingWeight> pending;
  for (const lower::Weight& weight : weights) {
    const auto produce = [=, kept = graph, done = pending.size(), total = weights.size()](std::span<std::byte> bytes) {
      progress(done, total);
      std::copy_n(interpret(*weight.layout, {evaluate(weight.source)})[0].bytes().data(), bytes.size(), bytes.data());
    };
    pending.push_back({weight.offset, weight.bytes, produce});
  }
  return pending;
}

artifact::Code describe(codegen::Image image, const lower::Lowered& lowered, const Target& target, bool guard_pages) {
  artifact::Code code{target.name,        target.architecture, target.features, std::move(image.bytes),
                      image.entry_offset, guard_pages};
  for (const auto& [strategy, origins] : lowered.launches)
    code.kernels.push_back({strategy, {origins.begin(), origins.end()}});
  // No machine has as much, and the runtime can still add such sizes up.
  const auto whole = [](lower::Bytes bytes) { return static_cast<std::int64_t>(std::min(bytes.least, 0x1p50)); };
  code.footprint = {whole(lowered.arena), whole(lowered.scratch), whole(lowered.heap),
                    lowered.arena.is_fixed && lowered.scratch.is_fixed};
  return code;
}

std::map<int, int> states_of(const artifact::Signature& signature) {
  std::map<int, int> states;
  for (const artifact::State& state : signature.states) states.emplace(state.output, state.input);
  return states;
}

artifact::Signature with_growth(artifact::Signature signature, const std::vector<lower::Cache>& caches) {
  for (const lower::Cache& cache : caches) {
    std::ranges::find(signature.states, cache.output, &artifact::State::output)->growth = {cache.axis,
                                                                                           cache.stored_last};
    signature.outputs[cache.output].alias = cache.input();
  }
  return signature;
}

/// Patterns are matched on a graph that has been simplified, but not yet shaped for the target.
std::optional<Graph> with_backends(const Graph& source, const CompileOptions& options) {
  if (options.backends.empty()) return std::nullopt;
  const Target& target = options.pipeline.target;
  const std::string device = !target.gpu ? "cpu" : target.gpu->api == Gpu::Api::kCuda ? "cuda" : "opencl";
  std::vector<const kiln_backend*> backends;
  for (const std::string& name : options.backends) {
    const char* own = backends.emplace_back(&plugins::find_backend(name))->device;
    if (own != device || device == "opencl")
      fail("the back end ", quote(name), " is for ", quote(own), ", and not for the target ", quote(target.name));
  }
  return delegate::hand_over(optimize(source), backends);
}

}  // namespace

artifact::Contents compile(const Graph& source, const CompileOptions& options) {
  const Target& target = options.pipeline.target;
  Dump dump(options.dump);
  const auto after_stage = [&](std::string_view stage, const Graph& graph) {
    if (dump) dump.write(stage, "kir", to_string(graph));
  };
  verify(source);
  after_stage("imported", source);

  progress_of(options, "optimising")(0, 1);
  const std::optional<Graph> delegated = with_backends(source, options);
  const auto graph =
      std::make_shared<const Graph>(optimize(delegated ? *delegated : source, after_stage, options.pipeline.passes));

  const artifact::Signature signature = signature_of(source);
  const lower::Lowered lowered = lower::lower(
      *graph, target,
      {options.guard_pages, progress_of(options, "scheduling"), options.pipeline.fusion, states_of(signature)});
  if (dump) dump.write("lowered", "loop", to_string(lowered.program));
  loop::verify(lowered.program);

  codegen::Observer observer{progress_of(options, "generating code")};
  if (dump)
    observer.dump = [&](std::string_view extension, const std::string& text) { dump.write("code", extension, text); };
  codegen::Image image = codegen::generate(lowered.program, target, observer);
  artifact::Code code = describe(std::move(image), lowered, target, options.guard_pages);
  if (target.gpu) code.gpu = compile_gpu_kernels(lowered.program.gpu_kernels, *target.gpu, dump);

  return {with_growth(signature, lowered.caches),
          {{std::move(code), pending_weights(lowered.weights, graph, progress_of(options, "writing weights"))}}};
}

}  // namespace kiln
