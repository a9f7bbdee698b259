#include "cli/source.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>
#include <sstream>

#include "artifact/reader.h"
#include "artifact/signature.h"
#include "artifact/writer.h"
#include "autodiff/grad.h"
#include "cli/interpreted.h"
#include "cli/interruption.h"
#include "cli/options.h"
#include "cli/overwriting.h"
#include "cli/sharding.h"
#include "driver/sharding.h"
#include "driver/variants.h"
#include "passes/keep_state.h"
#include "quantize/apply.h"
#include "runtime/context.h"
#include "runtime/inputs.h"
#include "runtime/shares.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

void expect_symbol(const artifact::Signature& signature, const std::string& name) {
  std::set<std::string> quoted;
  for (const artifact::Port& port : signature.inputs) {
    for (const artifact::Extent& extent : port.shape) {
      if (const auto* symbol = std::get_if<std::string>(&extent)) quoted.insert(quote(*symbol));
    }
  }
  if (quoted.contains(quote(name))) return;
  fail("--dim: no input has a dimension named ", quote(name), "; the model has ",
       quoted.empty() ? "none" : join(quoted));
}

void expect_rank(const artifact::Port& port, const std::vector<artifact::Extent>& shape) {
  if (shape.size() == port.shape.size()) return;
  const bool has_words =
      std::ranges::any_of(shape, [](const auto& it) { return std::holds_alternative<std::string>(it); });
  fail("--shape ", quote(port.name), ": its rank is ", shape.size(), ", but the model expects ", type_of(port),
       has_words ? kCommaHint : "");
}

/// The symbols of the axes along which state grows.
std::set<std::string> growing_symbols(const Graph& graph, const passes::StateNames& names) {
  std::set<std::string> symbols;
  for (const auto& [output_name, input_name] : names) {
    const auto output = std::ranges::find(graph.outputs(), output_name, &Graph::Output::name);
    const auto input = std::ranges::find(graph.inputs(), input_name, &Graph::Input::name);
    if (output == graph.outputs().end() || input == graph.inputs().end()) continue;
    for (std::int64_t axis = 0; axis < std::min(input->value.rank(), output->value.rank()); ++axis) {
      const Dim& extent = input->value.dim(axis);
      const Dim& next = output->value.dim(axis);
      if (extent.atom() && next != extent && mentions(next, extent)) symbols.insert(extent.atom()->name);
    }
  }
  return symbols;
}

/// An option that an artifact cannot take.
struct SourceOption {
  const char* name;
  bool is_given;
  bool needs_code = false;  // so the interpreter cannot take it either
};

std::vector<SourceOption> source_options(const Arguments& arguments) {
  return {
      {"--target", arguments.target.has_value()},       {"--const", !arguments.constants.empty()},
      {"--state", !arguments.states.empty()},           {"--weights", arguments.weights.has_value()},
      {"--signature", arguments.signature.has_value()}, {"--dump", arguments.dump.has_value(), true},
      {"--guard-pages", arguments.guard_pages, true},   {"--disable-pass", !arguments.disabled_passes.empty(), true},
      {"--tuning", arguments.tuning.has_value(), true}, {"--quantization", arguments.quantization.has_value()},
      {"--grad", arguments.gradients.has_value()},      {"--backend", !arguments.backends.empty(), true},
      {"--shard", !arguments.shard.empty(), true},
  };
}

/// Names may have colons, as TensorFlow's do, so the output is the longest that the option starts with.
Graph with_gradients(Graph graph, const Arguments& arguments) {
  if (!arguments.gradients) return graph;
  const std::string& text = *arguments.gradients;
  std::size_t colon = text.find(':');
  if (colon == std::string::npos) fail("--grad takes OUTPUT:INPUT,..., not ", quote(text));
  for (const Graph::Output& output : graph.outputs()) {
    if (text.starts_with(output.name + ":")) colon = std::max(colon, output.name.size());
  }
  autodiff::Gradients request{text.substr(0, colon), {}, arguments.recompute};
  std::istringstream names(text.substr(colon + 1));
  for (std::string name; std::getline(names, name, ',');) request.sources.push_back(name);
  return autodiff::grad(graph, request);
}

artifact::Artifact compile_in_memory(const Arguments& arguments) {
  ProgressLine progress;
  return in_memory(compile_source(arguments, progress), arguments.model);
}

void expect_whole_ports(const artifact::Signature& signature) {
  if (!has_peers(signature)) return;
  const auto expect_whole = [](const std::vector<artifact::Part>& parts, const std::vector<artifact::Port>& ports) {
    for (const artifact::Part& part : parts) {
      if (std::ranges::count(ports, part.name, &artifact::Port::name) > 0)
        unsupported("each rank has only a part of ", quote(part.name), ", so the model must be run from Python or C");
    }
  };
  expect_whole(signature.share.value().inputs, signature.inputs);
  expect_whole(signature.share.value().outputs, signature.outputs);
}

}  // namespace

bool is_artifact_file(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_regular_file(path, missing) && artifact::is_artifact(MappedFile(path).bytes());
}

Graph read_source(const Arguments& arguments) {
  ReadOptions options = read_options_of(arguments);
  options.before_opening = [&](const std::string& path) { refuse_overwriting(arguments, "a file of the model", path); };
  const auto read_quantized = [&] {
    if (!arguments.quantization) return read_model(arguments.model, options);
    const quantize::Recipe recipe = quantize::read_recipe(*arguments.quantization);
    return quantize::apply_recipe(read_model(arguments.model, options), recipe);
  };
  if (arguments.states.empty()) return with_gradients(read_quantized(), arguments);
  const auto assignments = parse_assignments("--state", arguments.states);
  const passes::StateNames names(assignments.begin(), assignments.end());
  for (const auto& [output, input] : names) options.state.push_back(input);
  if (arguments.uses_random_inputs() && !options.dimensions.empty()) {
    // An axis that grows has to stay open, so its --dim only sizes the random state, as it does for an artifact.
    ReadOptions open = options;
    open.dimensions.clear();
    for (const std::string& name : growing_symbols(read_model(arguments.model, open), names))
      options.dimensions.erase(name);
  }
  return with_gradients(passes::keep_state(read_quantized(), names), arguments);
}

artifact::Artifact read_artifact(const Arguments& arguments) {
  for (const SourceOption& option : source_options(arguments)) {
    if (option.is_given) fail(quote(arguments.model), " is already compiled; ", option.name, " needs its source");
  }
  if (!arguments.uses_random_inputs() && !(arguments.shapes.empty() && arguments.dimensions.empty())) {
    fail(quote(arguments.model), " is already compiled; --shape and --dim can only size random inputs for it");
  }
  artifact::Artifact artifact = arguments.command == Command::kInspect || arguments.command == Command::kCompile
                                    ? artifact::read(arguments.model)
                                    : runtime::read_own(arguments.model);
  const ReadOptions options = read_options_of(arguments);
  for (const auto& [name, shape] : options.shapes) {
    expect_rank(artifact.signature.inputs[runtime::input_index(artifact.signature, name)], shape);
  }
  for (const auto& [name, size] : options.dimensions) expect_symbol(artifact.signature, name);
  return artifact;
}

Graph read_for_interpreter(const Arguments& arguments) {
  for (const SourceOption& option : source_options(arguments)) {
    if (option.is_given && option.needs_code) fail(option.name, " needs a target that is compiled");
  }
  return read_source(arguments);
}

tune::TunedTarget target_of(const Arguments& arguments) {
  return {arguments.target.value_or("host"), arguments.tuning};
}

tune::TunedTarget compiled_target_of(const Arguments& arguments) {
  if (arguments.target == kReferenceTarget) {
    fail("the target \"reference\" is the interpreter, and has no artifact; `kiln run` takes it");
  }
  return target_of(arguments);
}

void note_unused_records(const tune::TunedTarget& tuned) {
  if (const auto& warning = tuned.warning()) std::fprintf(stderr, "note: %s\n", warning->c_str());
}

CompileOptions compile_options_of(const Arguments& arguments, Pipeline pipeline, ProgressLine& progress) {
  const auto report = [&progress](std::string_view stage, std::int64_t done, std::int64_t total) {
    DeferredInterruption::check();
    progress.update(stage, done, total);
  };
  return {std::move(pipeline), arguments.guard_pages, arguments.dump, report, arguments.backends};
}

artifact::Artifact in_memory(const artifact::Contents& contents, const std::string& name) {
  const OutputFile file = OutputFile::in_memory(name);
  write(contents, file);
  return artifact::read(file.descriptor(), name);
}

artifact::Contents compile_source(const Arguments& arguments, ProgressLine& progress) {
  std::optional<Graph> graph;
  const bool is_dumped_or_sharded = arguments.dump || !arguments.shard.empty();
  return compile_for_each(arguments.target.value_or("host"), is_dumped_or_sharded, [&](const std::string& name) {
    Arguments for_one = arguments;
    for_one.target = name;
    const tune::TunedTarget tuned = compiled_target_of(for_one);
    const CompileOptions options =
        compile_options_of(arguments, pipeline_without(arguments.disabled_passes, tuned.target()), progress);
    options.progress("reading", 0, 1);
    if (arguments.shard.empty() && !graph) graph = read_source(arguments);
    artifact::Contents contents =
        graph ? compile(*graph, options)
              : compile_share(plan_source(arguments, tuned.target()).plan, runtime::Ranks::world().rank(), options);
    progress.clear();
    note_unused_records(tuned);
    return contents;
  });
}

std::shared_ptr<runtime::Context> make_context(const Arguments& arguments) {
  const int threads = runtime::thread_count(arguments.threads);
  const auto model = std::make_shared<runtime::Model>(is_artifact_file(arguments.model) ? read_artifact(arguments)
                                                                                        : compile_in_memory(arguments));
  expect_whole_ports(model->signature());
  return std::make_shared<runtime::Context>(model, threads);
}

Runner make_runner(const Arguments& arguments) {
  if (arguments.target != kReferenceTarget || is_artifact_file(arguments.model)) {
    const auto context = make_context(arguments);
    return {context->model().artifact().signature, context->model().variant().code.target, context->threads(),
            context->state(), [context](auto inputs) { return context->run(inputs); }};
  }
  runtime::thread_count(arguments.threads);  // refuses a bad count
  const auto graph = std::make_shared<Graph>(read_for_interpreter(arguments));
  const auto context = std::make_shared<InterpretedContext>(*graph);
  return {signature_of(*graph), *arguments.target, 1, context->state(),
          [graph, context](auto inputs) { return context->run(inputs); }};
}

}  // namespace kiln::cli
