#include "ops/ports.h"

#include "ops/registry.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

/// Stands in the attribute `outline` for an extent that varies.
constexpr std::int64_t kVaries = -1;

Values identity(const Values& operands, const Attributes&) { return operands; }

const Op kInput{.name = "input_companion", .arity = 1, .body = identity};
const Op kOutput{.name = "output_companion", .arity = 1, .body = identity};
const Op kState{.name = "state", .arity = 1, .body = identity};

std::string word_for(Companion::Role role) { return role == Companion::Role::kShapes ? "shapes" : "present"; }

Attributes attributes_of(const Companion& companion) {
  Attributes attributes{{"role", word_for(companion.role)}};
  if (companion.outline) {
    Shape extents;
    for (const std::optional<Dim>& extent : *companion.outline) extents.push_back(extent.value_or(kVaries));
    attributes.set("outline", extents);
  }
  return attributes;
}

Companion companion_of(const Attributes& attributes) {
  if (attributes.text("role") != word_for(Companion::Role::kShapes)) return {Companion::Role::kPresence};
  if (!attributes.has("outline")) return {Companion::Role::kShapes};
  Outline outline;
  for (const Dim& extent : attributes.dims("outline")) {
    outline.push_back(extent == kVaries ? std::nullopt : std::optional(extent));
  }
  return {Companion::Role::kShapes, outline};
}

}  // namespace

Family port_ops() { return {&kInput, &kOutput, &kState}; }

Value add_companion_input(Graph& graph, const std::string& owner, Type type, const Companion& companion) {
  const Value input = graph.add_input(cat(owner, ".", word_for(companion.role)), std::move(type));
  emit(kInput, {input}, attributes_of(companion));
  return input;
}

void add_companion_output(const std::string& owner, Value x, const Companion& companion) {
  x.graph().add_output(cat(owner, ".", word_for(companion.role)), emit(kOutput, {x}, attributes_of(companion)));
}

bool is_mark(const Node& node) { return node.op == &kInput || node.op == &kOutput || node.op == &kState; }

std::optional<Companion> input_companion(Value input) {
  for (const Node* node : input.graph().nodes()) {
    if (node->op == &kInput && node->operands[0] == input) return companion_of(node->attributes);
  }
  return std::nullopt;
}

std::optional<Companion> output_companion(Value output) {
  return output->op == &kOutput ? std::optional(companion_of(output->attributes)) : std::nullopt;
}

Value mark_state(Value x, const State& state) {
  return emit(kState, {x}, {{"input", Dim(state.input)}, {"shape", state.shape}});
}

std::optional<State> output_state(Value output) {
  if (output->op != &kState) return std::nullopt;
  const std::int64_t input = output->attributes.integer("input");
  if (input < 0 || input >= std::ssize(output.graph().inputs()))
    fail("there is no input ", input, " for state to go to");
  return State{static_cast<int>(input), output->attributes.dims("shape")};
}

}  // namespace kiln::ops
