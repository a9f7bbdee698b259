// Running the interpreter on text, for tests whose answers are worked out by hand.
#pragma once

#include <string>
#include <vector>

#include "ops/registry.h"
#include "reference/interpreter.h"
#include "support/text.h"

namespace kiln {

/// Tensors from their text: "float32[2] [1, 2.5]".
inline std::vector<Tensor> parse_tensors(const std::vector<std::string>& texts) {
  std::vector<Tensor> tensors;
  for (const std::string& text : texts) {
    const Graph graph = ops::parse(cat("graph() { %0 = constant {value = ", text, "} return y = %0 }"));
    tensors.push_back(graph.nodes()[0]->attributes.tensor("value"));
  }
  return tensors;
}

/// The outputs of `graph` as text, with "; " between them.
inline std::string interpreted(const Graph& graph, const std::vector<std::string>& inputs = {}) {
  return join(interpret(graph, parse_tensors(inputs)), "; ");
}

/// The result of one node, such as "add(%a, %b)", whose operands are named from %a on.
inline std::string applied(const std::string& node, const std::vector<std::string>& operands) {
  std::vector<std::string> inputs;
  for (const std::string& operand : operands) {
    inputs.push_back(cat("%", std::string(1, 'a' + inputs.size()), ": ", operand.substr(0, operand.find(']') + 1)));
  }
  return interpreted(ops::parse(cat("graph(", join(inputs), ") { %y = ", node, " return y = %y }")), operands);
}

}  // namespace kiln
