// TensorFlowOpLayer, in which TensorFlow 2.0 to 2.3 kept a node of a graph. It becomes a call of the function that
// later versions keep instead.
#include <algorithm>

#include "import/keras/layers/layers.h"
#include "import/keras/operations/arguments.h"
#include "import/strided_slice.h"

namespace kiln::keras {
namespace {

struct NodeFunction {
  std::string_view op;
  const char* function;
  /// What the function calls the last input, if it takes that by name.
  const char* keyword = nullptr;
};

constexpr NodeFunction kNodeFunctions[] = {
    {"Abs", "abs"},
    {"Add", "add"},
    {"AddV2", "add"},
    {"ConcatV2", "concat", "axis"},
    {"Exp", "exp"},
    {"ExpandDims", "expand_dims", "axis"},
    {"Identity", "identity"},
    {"Log", "log"},
    {"Max", "reduce_max", "axis"},
    {"Maximum", "maximum"},
    {"Mean", "reduce_mean", "axis"},
    {"Minimum", "minimum"},
    {"Mul", "multiply"},
    {"Neg", "negative"},
    {"Pad", "pad", "paddings"},
    {"Pow", "pow"},
    {"RealDiv", "divide"},
    {"Relu", "relu"},
    {"Relu6", "relu6"},
    {"Reshape", "reshape"},
    {"Rsqrt", "rsqrt"},
    {"Sigmoid", "sigmoid"},
    {"Softplus", "softplus"},
    {"Sqrt", "sqrt"},
    {"Square", "square"},
    {"Sub", "subtract"},
    {"Sum", "reduce_sum", "axis"},
    {"Tanh", "tanh"},
    {"Transpose", "transpose"},
};

/// The node's inputs: the layer's, with the constants put in among them.
Arguments node_inputs(Call& call) {
  const Flows flows = call.masked_operands();
  const Datum& constants = call.attribute("constants");
  Arguments arguments;
  for (auto flow = flows.begin();;) {
    const Datum& constant = constants[cat(arguments.positional.size())];
    if (constant.is_null() && flow == flows.end()) return arguments;
    arguments.positional.push_back(constant.is_null() ? arguments.placeholder(*flow++) : constant);
  }
}

Value sliced_node(Call& call, const Arguments& inputs, const Datum& attributes) {
  if (inputs.positional.size() != 4 || inputs.tensors.size() != 1) unsupported("only constant slices are supported");
  const auto vector = [&](int position) {
    return ops::dimensions(call.graph(), as_dims(call, inputs.positional[position]));
  };
  const auto mask = [&](const char* name) {
    // JSON for protocol buffers has 64-bit integers as text.
    const Datum& bits = attributes[name]["i"];
    return bits.is_null() ? 0 : std::strtoll(bits.text().c_str(), nullptr, 10);
  };
  return strided_slice(call.evaluator(), inputs.tensors[0].value(),
                       {vector(1), vector(2), vector(3), mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask"),
                        mask("new_axis_mask"), mask("shrink_axis_mask")});
}

Flows graph_node(Call& call) {
  const Datum& node = call.attribute("node_def");
  const std::string& op = node.at("op").text();
  Arguments arguments = node_inputs(call);
  if (op == "StridedSlice") return {sliced_node(call, arguments, node["attr"])};
  const auto* found = std::ranges::find(kNodeFunctions, op, &NodeFunction::op);
  if (found == std::end(kNodeFunctions)) unsupported("the operator ", quote(op), " is not supported", kExportHint);

  if (found->keyword) {
    arguments.named.emplace_back(found->keyword, arguments.positional.back());
    arguments.positional.pop_back();
  }
  if (op == "ConcatV2") arguments.positional = {Datum(arguments.positional)};
  // The other attributes of these operators only repeat the types and the number of their inputs.
  arguments.named.emplace_back("keepdims", node["attr"]["keep_dims"]["b"]);
  const Layer function{.name = op,
                       .type = cat("tf.", found->function),
                       .is_operation = true,
                       .definition = find_operation(found->function)};
  return call.apply(function, std::move(arguments));
}

}  // namespace

LayerClasses graph_node_layers() { return {{"TensorFlowOpLayer", graph_node}}; }

}  // namespace kiln::keras
