#include "cli/verify.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "cli/data_sets.h"
#include "cli/interpreted.h"
#include "cli/source.h"
#include "reference/interpreter.h"
#include "support/error.h"
#include "verify/blame.h"
#include "verify/difference.h"

namespace kiln::cli {
namespace {

using verification::Engine;
using verification::Tensors;

Verification::Run compare(const Engine& engine, const DataSet& set, const Expected& expected,
                          const artifact::Signature& signature) {
  Verification::Run run{.name = set.name, .against_interpreter = !set.expected, .random_inputs = set.random};
  try {
    const Tensors actual = engine(set.inputs);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (expected[i])
        run.outputs.push_back({signature.outputs[i].name, verification::difference(actual[i], *expected[i])});
    }
  } catch (const Error& error) {
    run.failure = error.what();
  }
  return run;
}

Expected interpreted(const Graph& graph, const Tensors& inputs) {
  const Tensors outputs = interpret(graph, inputs);
  return {outputs.begin(), outputs.end()};
}

Verification verify_artifact(const Arguments& arguments) {
  const artifact::Artifact artifact = read_artifact(arguments);
  artifact::check_weights(artifact);
  const Engine engine = verification::load_engine(artifact, arguments.threads);
  Verification result{.weights_checked = true};
  const std::string why = "an artifact holds no graph for the interpreter, so its inputs need expected outputs";
  if (!arguments.expected) {
    if (!arguments.uses_random_inputs()) fail(why, ": add --expected");
    return result;
  }
  for (const DataSet& set : read_data_sets(arguments, artifact.signature)) {
    if (!set.expected) fail(why, ", and ", quote(set.name), " has none");
    result.runs.push_back(compare(engine, set, *set.expected, artifact.signature));
  }
  return result;
}

Verification verify_interpreter(const Arguments& arguments) {
  const std::string why =
      "the target \"reference\" is the interpreter, so it needs expected outputs to be compared with";
  if (!arguments.expected) fail(why);
  const Graph graph = read_for_interpreter(arguments);
  const artifact::Signature signature = signature_of(graph);
  const Engine engine = [&](const Tensors& inputs) { return interpret(graph, inputs); };
  Verification result;
  for (const DataSet& set : read_data_sets(arguments, signature)) {
    if (!set.expected) fail(why);
    result.runs.push_back(compare(engine, set, *set.expected, signature));
  }
  return result;
}

std::optional<Verification::Fault> find_fault(const Graph& graph, const Tensors& inputs, const Pipeline& pipeline,
                                              const verification::Compiler& compile) {
  using enum Verification::Stage;
  if (const Node* node = verification::unseeded_node(graph)) return {{kRandom, join(node->origins)}};
  try {
    interpret(graph, inputs);
  } catch (const Error&) {
    return std::nullopt;  // the search has no oracle
  }
  const std::optional<verification::Blame> blame = verification::blame(graph, inputs, pipeline, compile);
  if (!blame) return {{kImport}};
  return {{blame->pass ? kPass : kLowering, blame->node, blame->pass.value_or("")}};
}

Verification verify_source(const Arguments& arguments, const Pipeline& pipeline) {
  const Graph graph = read_source(arguments);
  const artifact::Signature signature = signature_of(graph);
  const std::vector<DataSet> sets = read_data_sets(arguments, signature);

  std::optional<std::string> dump = arguments.dump;  // only of the first compile, which is of the whole model
  const verification::Compiler compile = [&](const Graph& part, const Pipeline& passes) {
    ProgressLine progress;
    CompileOptions options = compile_options_of(arguments, passes, progress);
    options.dump = std::exchange(dump, std::nullopt);
    return verification::compile_engine(part, options, arguments.threads);
  };
  const Engine engine = compile(graph, pipeline);

  Verification result;
  for (const DataSet& set : sets) {
    result.runs.push_back(
        compare(engine, set, set.expected ? *set.expected : interpreted(graph, set.inputs), signature));
    if (result.runs.back().matches() || result.fault) continue;
    result.fault = find_fault(graph, set.inputs, pipeline, compile);
  }
  return result;
}

}  // namespace

bool Verification::Run::matches() const {
  return !failure && std::ranges::none_of(outputs, [](const Output& output) { return output.difference.has_value(); });
}

bool Verification::matches() const { return std::ranges::all_of(runs, &Run::matches); }

Verification verify_model(Arguments arguments, const std::optional<Pipeline>& pipeline) {
  const std::filesystem::path folder = arguments.model;
  if (std::error_code missing; std::filesystem::exists(folder / "model.onnx", missing)) {
    if (!arguments.expected) arguments.expected = arguments.model;
    arguments.model = folder / "model.onnx";
  }
  if (is_artifact_file(arguments.model)) return verify_artifact(arguments);
  if (arguments.target == kReferenceTarget) return verify_interpreter(arguments);
  if (pipeline) return verify_source(arguments, *pipeline);
  const tune::TunedTarget tuned = target_of(arguments);
  Verification result = verify_source(arguments, pipeline_without(arguments.disabled_passes, tuned.target()));
  note_unused_records(tuned);
  return result;
}

}  // namespace kiln::cli
