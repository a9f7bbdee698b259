#include "shard/marks.h"

#include <algorithm>

#include "ops/named_weights.h"
#include "ops/ports.h"
#include "ops/registry.h"
#include "support/error.h"

namespace kiln::shard {
namespace {

/// `sharded(x) {annotation, output}`, where either attribute may be absent.
const Op kMark{
    .name = "sharded", .arity = 1, .body = [](const Values& operands, const Attributes&) { return operands; }};

void expect_valid(const Shape& shape, const Ints& slices, std::int64_t devices) {
  if (slices.size() != shape.size()) fail("it needs one number for each of the ", shape.size(), " axes of ", shape);
  std::int64_t used = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (slices[axis] < 1) fail("a number of slices must be at least 1");
    if (shape[axis].is_constant() &&
        (shape[axis].value() % slices[axis] != 0 || (shape[axis] == 0 && slices[axis] > 1)))
      fail(slices[axis], " does not divide the size ", shape[axis], " of axis ", axis, " of ", shape);
    if (__builtin_mul_overflow(used, slices[axis], &used)) fail("it uses more devices than the ", devices, " at hand");
  }
  if (devices % used != 0) fail("it uses ", used, " devices, which does not divide the ", devices, " at hand");
}

void expect_known_sizes(const Shape& shape, const Ints& slices) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (slices[axis] > 1 && !shape[axis].is_constant())
      fail("each rank has only its part of it, so the size ", shape[axis], " of axis ", axis, " must be fixed");
  }
}

template <typename Ports>
int position_of(const Ports& ports, const std::string& name) {
  const auto found = std::ranges::find_if(ports, [&](const auto& port) { return port.name == name; });
  return found == ports.end() ? -1 : found - ports.begin();
}

void expect_plain_port(const Graph& graph, const std::string& name) {
  const int input = position_of(graph.inputs(), name);
  const int output = position_of(graph.outputs(), name);
  if (input < 0 && output < 0) fail("parts: the model has no input or output named ", quote(name));
  const bool has_companion =
      (input >= 0 && input + 1 < graph.inputs().size() && ops::input_companion(graph.inputs()[input + 1].value)) ||
      (output >= 0 && output + 1 < graph.outputs().size() && ops::output_companion(graph.outputs()[output + 1].value));
  if (has_companion) unsupported("parts: ", quote(name), " is a sequence or an optional, which is always whole");
}

void expect_symbol(const Graph& graph, const std::string& name, std::int64_t size) {
  const auto has_it = [&](const Graph::Input& input) { return input.value->mentioned_symbols().contains(name); };
  if (std::ranges::none_of(graph.inputs(), has_it)) fail("expect: no input has a dimension named ", quote(name));
  if (size < 0 || size > kLargestSymbol) fail("expect: ", size, " is no size for ", quote(name));
}

/// A name is first that of a port, then of a weight, and last of a node of the source, whose result it then stands for.
Values tensors_named(const Graph& graph, const std::string& name) {
  if (const int input = position_of(graph.inputs(), name); input >= 0) return {graph.inputs()[input].value};
  if (const int output = position_of(graph.outputs(), name); output >= 0) return {graph.outputs()[output].value};
  Values weights;
  Values last;
  for (const Node* node : graph.nodes()) {
    if (ops::name_of_weight(*node) == name) weights.push_back(node->result());
    if (node->origins->contains(name) && !node->types.empty()) last = {node->result()};
  }
  if (weights.empty() && last.empty())
    fail("the model has no input, output, weight or node of that name; a plan lists those that it uses");
  return weights.empty() ? last : weights;
}

/// The name of each annotated value.
std::map<Value, std::string> annotated_values(const Graph& graph, const Request& request, const std::set<int>& local) {
  std::map<Value, std::string> names;
  for (const auto& [name, slices] : request.annotations) {
    try {
      for (Value value : tensors_named(graph, name)) {
        if (ops::output_state(value) || ops::output_companion(value)) value = value->operands[0];
        expect_valid(value.shape(), slices, request.devices);
        const bool is_part = request.parts.contains(name) || local.contains(position_of(graph.inputs(), name));
        if (is_part) expect_known_sizes(value.shape(), slices);
        const std::string& other = names.emplace(value, name).first->second;
        if (request.annotations.at(other) != slices)
          fail("it is the same tensor as ", quote(other), ", split otherwise");
      }
    } catch (const Error& error) {
      throw error.within(cat("cannot split ", quote(name), " into ", slices));
    }
  }
  return names;
}

void mark_outputs(const Graph& graph, const Request& request, const std::map<Value, Value>& copies, Graph& marked) {
  for (const auto& [name, value, alias] : graph.outputs()) {
    marked.set_origins(value->origins);
    Attributes attributes{{"output", std::ssize(marked.outputs())}};
    // The mark of an output that is state stands in for that of the state, and has its attributes.
    if (is_state(value)) attributes.set("input", value->attributes.dim("input"));
    if (is_state(value)) attributes.set("shape", value->attributes.dims("shape"));
    if (request.annotations.contains(name) && request.parts.contains(name) && !is_state(value) && !alias)
      attributes.set("annotation", name);
    marked.add_output(name, ops::emit(kMark, {copies.at(is_state(value) ? value->operands[0] : value)}, attributes),
                      alias);
  }
}

}  // namespace

Graph mark(const Graph& graph, const Request& request) {
  for (const auto& [name, size] : request.sizes) expect_symbol(graph, name, size);
  for (const std::string& name : request.parts) expect_plain_port(graph, name);
  const std::set<int> local = local_inputs(graph, request);
  const std::map<Value, std::string> annotated = annotated_values(graph, request, local);

  Graph marked = graph.sibling();
  std::map<Value, Value> copies;
  for (const Node* node : graph.nodes()) {
    marked.set_origins(node->origins);
    Values operands;
    for (const Value& operand : node->operands) {
      const Value copy = copies.at(operand);
      operands.push_back(
          ops::is_mark(*node) && ops::input_companion(operand) && is_mark(copy.node()) ? copy->operands[0] : copy);
    }
    const int input = node->is(Primitive::kParameter) ? marked.inputs().size() : -1;
    const Values results = input < 0 ? marked.add_like(*node, operands).results()
                                     : Values{marked.add_input(graph.inputs()[input].name, node->types[0])};
    for (int i = 0; i < results.size(); ++i) {
      const auto name = annotated.find(node->result(i));
      const bool needs_mark = name != annotated.end() && !local.contains(input);
      copies[node->result(i)] =
          needs_mark ? ops::emit(kMark, {results[i]}, {{"annotation", name->second}}) : results[i];
    }
  }
  mark_outputs(graph, request, copies, marked);
  return marked;
}

bool is_mark(const Node& node) { return node.op == &kMark; }

std::optional<int> output_of(const Node& mark) {
  return is_mark(mark) && mark.attributes.has("output") ? std::optional<int>(mark.attributes.integer("output"))
                                                        : std::nullopt;
}

std::optional<std::string> annotation_of(const Node& mark) {
  return is_mark(mark) && mark.attributes.has("annotation") ? std::optional(mark.attributes.text("annotation"))
                                                            : std::nullopt;
}

bool is_state(Value output) {
  return ops::output_state(output) || (is_mark(output.node()) && output->attributes.has("input"));
}

std::optional<int> tied_input(const Graph::Output& output) {
  return is_state(output.value) ? std::optional<int>(output.value->attributes.integer("input")) : output.alias;
}

std::set<int> local_inputs(const Graph& graph, const Request& request) {
  std::set<int> inputs;
  for (int i = 0; i < graph.inputs().size(); ++i) {
    if (request.parts.contains(graph.inputs()[i].name)) inputs.insert(i);
  }
  for (const Graph::Output& output : graph.outputs()) {
    const std::optional<int> input = tied_input(output);
    if (input && (is_state(output.value) || request.parts.contains(output.name))) inputs.insert(*input);
  }
  return inputs;
}

}  // namespace kiln::shard
