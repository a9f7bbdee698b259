#include "support/lowering.h"

#include <algorithm>

#include "driver/pipeline.h"
#include "ops/registry.h"
#include "ops/sources.h"
#include "passes/optimize.h"

namespace kiln {

Graph with_weights(std::string_view text) {
  const Graph source = ops::parse(text);
  Graph graph = source.sibling();
  Random random(1);
  std::map<Value, Value> copies;
  for (const auto& [name, value] : source.inputs()) {
    copies[value] = name.starts_with('w')
                        ? ops::constant(graph, random_tensor(value.dtype(), to_ints(value.shape()), random))
                        : graph.add_input(name, value.type());
  }
  for (const Node* node : source.nodes()) {
    if (node->is(Primitive::kParameter)) continue;
    Values operands;
    for (const Value& operand : node->operands) operands.push_back(copies.at(operand));
    graph.set_origins(node->origins);
    for (const Value& result : graph.add_like(*node, operands).results()) copies[node->result(result.index())] = result;
  }
  for (const Graph::Output& output : source.outputs())
    graph.add_output(output.name, copies.at(output.value), output.alias);
  return graph;
}

Lowering::Lowering(const Graph& source, const Target& target)
    : graph(optimize(source, {}, pipeline_without({}, target).passes)), lowered(lower::lower(graph, target)) {}

std::vector<std::string> Lowering::strategies() const {
  std::vector<std::string> names;
  for (const lower::Launch& launch : lowered.launches) names.push_back(launch.strategy);
  return names;
}

int Lowering::calls(loop::Service service) const {
  return std::ranges::count_if(lowered.program.entry.body, [&](const loop::Instruction& instruction) {
    return instruction.opcode == loop::Opcode::kCall && instruction.service == service;
  });
}

std::int64_t Lowering::arena_bytes() const {
  std::map<int, std::int64_t> constants;
  for (const loop::Instruction& instruction : lowered.program.entry.body) {
    if (instruction.opcode == loop::Opcode::kConstant) constants[instruction.result.id] = instruction.number;
    if (instruction.opcode == loop::Opcode::kCall && instruction.service == loop::Service::kArena) {
      return constants.at(instruction.operands[0].id);
    }
  }
  return 0;
}

std::vector<std::string> checked_strategies(std::string_view text, const std::vector<Sizes>& sizes) {
  const Graph graph = with_weights(text);
  EXPECT_TRUE(matches_interpreter(graph, sizes));
  return Lowering(graph).strategies();
}

}  // namespace kiln
