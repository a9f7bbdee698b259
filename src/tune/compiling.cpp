#include "tune/compiling.h"

#include <algorithm>

#include "support/error.h"
#include "verify/blame.h"
#include "verify/engine.h"

namespace kiln::tune {
namespace {

using verification::Tensors;

/// Layers that are alike share a decision.
void note(std::vector<Decision>& decisions, const Decision& decision) {
  const auto known = std::ranges::find(decisions, decision.key, &Decision::key);
  if (known == decisions.end()) return decisions.push_back(decision);
  known->sources.insert(decision.sources.begin(), decision.sources.end());
}

std::shared_ptr<runtime::Context> compile_with(const Subject& subject, const Choices& choices,
                                               const std::function<void()>& check, std::vector<Decision>& decisions) {
  Target target = subject.target;
  target.advisor = [&](const Decision& decision) {
    if (!decision.provisional) note(decisions, decision);
    return choose(choices, decision);
  };
  const CompileOptions options{.pipeline = pipeline_without(subject.disabled_passes, target),
                               .progress = [&](std::string_view, std::int64_t, std::int64_t) { check(); }};
  const auto model = std::make_shared<runtime::Model>(verification::compile_in_memory(subject.graph, options));
  return std::make_shared<runtime::Context>(model, subject.threads);
}

Run time_run(runtime::Context& context, const Tensors& inputs) {
  using Seconds = std::chrono::duration<double>;
  runtime::Trace trace;
  verification::run_on_copies(context, inputs, &trace);
  Run run{.kernels = std::vector<double>(context.model().variant().code.kernels.size())};
  for (const auto& [work, start, end] : trace) run.kernels[work.launch] += Seconds(end - start).count();
  if (!trace.empty()) run.whole = Seconds(trace.back().end - trace.front().start).count();
  return run;
}

}  // namespace

Builder compiling_builder(const Subject& subject) {
  if (const Node* node = verification::unseeded_node(subject.graph)) {
    unsupported("cannot tune: node ", quote(join(node->origins)),
                " draws random numbers without a seed, so the outputs of two builds cannot be compared");
  }
  return [&subject, expected = std::optional<Tensors>()](const Choices& choices, const auto& check) mutable {
    Build build;
    const auto context = compile_with(subject, choices, check, build.decisions);
    for (const artifact::KernelSummary& kernel : context->model().variant().code.kernels)
      build.kernels.emplace_back(kernel.sources.begin(), kernel.sources.end());
    build.run = [&subject, context] { return time_run(*context, subject.inputs); };

    const auto engine = [&](const Tensors& inputs) { return verification::run_on_copies(*context, inputs); };
    if (expected) {
      build.right = verification::gives(engine, subject.inputs, *expected);
    } else {
      expected = engine(subject.inputs);
    }
    return build;
  };
}

}  // namespace kiln::tune
