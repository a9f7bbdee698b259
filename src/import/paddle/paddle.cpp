// Decides a model's signature, and has the rest translated.
#include "import/paddle/paddle.h"

#include <algorithm>

#include "import/inputs.h"
#include "import/paddle/translator.h"
#include "import/paddle/weights.h"
#include "import/ports.h"
#include "ops/named_weights.h"
#include "ops/sources.h"

namespace kiln::paddle {
namespace {

std::vector<Program::Output> chosen_outputs(const Program& program, const ReadOptions& options) {
  std::vector<Program::Output> outputs = options.outputs ? std::vector<Program::Output>() : program.outputs;
  for (const std::string& name : options.outputs.value_or(Names())) {
    const auto fetched = std::ranges::find(program.outputs, name, &Program::Output::name);
    outputs.push_back(fetched == program.outputs.end() ? Program::Output{name, name} : *fetched);
  }
  if (outputs.empty()) {
    fail("the program has no outputs\n  save it with paddle.jit.save or paddle.static.save_inference_model");
  }
  for (const Program::Output& output : outputs) {
    const auto count = std::ranges::count(outputs, output.name, &Program::Output::name);
    if (count > 1) fail("there are two outputs named ", quote(output.name));
  }
  return outputs;
}

std::int64_t count_writes(const Program& program, const std::string& name) {
  std::int64_t count = 0;
  for (const Operation& operation : program.main.operations) count += std::ranges::count(operation.outputs, name);
  return count;
}

/// The variables that the user names, without the program's own inputs.
std::set<std::string> cut_variables(const Program& program, const ReadOptions& options) {
  std::set<std::string> cut;
  for (const std::string& name : options.inputs.value_or(Names())) {
    if (std::ranges::count(program.inputs, name) > 0) continue;
    if (count_writes(program, name) > 1) unsupported("cannot cut at ", quote(name), ", which is written several times");
    cut.insert(name);
  }
  return cut;
}

DeclaredInput declared_input(const Program& program, const std::string& name) {
  if (!program.variables.contains(name)) fail("the program has no variable named ", quote(name));
  const auto& [dtype, shape, is_array] = program.variables.at(name);
  if (!dtype || is_array) unsupported("the type of the input ", quote(name), " is not supported");
  DeclaredInput input{name, *dtype, std::vector<ReadOptions::Extent>()};
  for (const std::int64_t extent : shape) input.shape->push_back(extent < 0 ? ReadOptions::Extent("") : extent);
  return input;
}

/// The variables that the user names, then the program's own inputs, as far as a cut leaves them needed.
std::vector<DeclaredInput> declared_inputs(const Program& program, const Schedule& plan, const ReadOptions& options) {
  Names names = options.inputs.value_or(Names());
  for (const std::string& name : program.inputs) {
    if (!options.inputs || (plan.needs.contains(name) && std::ranges::count(names, name) == 0)) names.push_back(name);
  }
  std::vector<DeclaredInput> inputs;
  for (const std::string& name : names) inputs.push_back(declared_input(program, name));
  return inputs;
}

void add_weights(Graph& graph, const Program& program, const Schedule& plan, Weights weights, Scope& scope) {
  for (const std::string& name : program.weights) {
    if (!plan.needs.contains(name) || scope.contains(name)) continue;
    if (count_writes(program, name) > 0) {
      unsupported("the program changes its weight ", quote(name), " from one run to the next",
                  "\n  export it with that value as an input and an output, and tie the two with state= or --state");
    }
    graph.set_origins({name});
    scope[name] = ops::named_weight(ops::constant(graph, weights.get(name)), {name});
  }
}

}  // namespace

bool is_model(std::span<const std::byte> bytes) { return is_json_program(bytes) || is_legacy_program(bytes); }

Graph read(const ModelFile& file, const ReadOptions& options) {
  const Program program = is_json_program(file.bytes) ? read_json_program(file.bytes) : read_legacy_program(file.bytes);
  const std::vector<Program::Output> outputs = chosen_outputs(program, options);
  Names results;
  for (const Program::Output& output : outputs) results.push_back(output.variable);
  const Schedule plan = schedule(program.main, results, cut_variables(program, options));

  Graph graph;
  Draft draft(graph);
  const std::vector<DeclaredInput> inputs = declared_inputs(program, plan, options);
  Scope scope = add_inputs(graph, inputs, options);
  add_weights(graph, program, plan, {program, file, options}, scope);

  Translator translator(program);
  Items items;
  try {
    items = translator.translate(draft, plan, std::move(scope), results);
    expect_symbols_free(graph, inputs, options);
  } catch (const Error& error) {
    throw Error(error.kind(), error.what() + replaced_shapes(inputs, options));
  }
  translator.refusals().expect_none();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    graph.set_origins({outputs[i].name});
    add_output(draft, outputs[i].name, unwrapped(draft, items[i]));
  }
  graph.set_origins({});
  return graph;
}

}  // namespace kiln::paddle
