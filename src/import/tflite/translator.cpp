#include "import/tflite/translator.h"

#include <algorithm>

#include "import/tflite/codes.h"
#include "import/tflite/operators/operators.h"
#include "import/tflite/weights.h"
#include "ir/limits.h"
#include "ops/named_weights.h"

namespace kiln::tflite {
namespace {

std::string name_of(const Node& node, const Subgraph& subgraph) {
  return node.outputs.empty() ? cat(&node - subgraph.nodes.data()) : subgraph.tensors[node.outputs[0]].name;
}

const Operator& operator_of(const Node& node) {
  if (const Operator* found = find_operator(node.operator_name, node.is_custom)) return *found;
  if (!node.is_custom) throw unknown_operator();
  if (!node.operator_name.starts_with("Flex")) unsupported("this custom operator is not supported");
  unsupported(
      "TensorFlow's own operators are not supported in a TFLite model; compile the SavedModel that it came from");
}

/// Converters compute in whichever float or integer type suits them, and in floats if they have no use for codes.
Value stored_as(Value x, const Declared& tensor) {
  expect_supported(tensor);
  if (is_float(x.dtype()) && tensor.is_quantized()) return quantized(x, tensor);
  const bool alike = is_float(x.dtype()) == is_float(tensor.dtype) && is_integer(x.dtype()) == is_integer(tensor.dtype);
  if (!alike) fail("it gives ", x.dtype(), ", but the tensor ", quote(tensor.name), " is ", tensor.type_name);
  return ops::cast(x, tensor.dtype);
}

}  // namespace

Items Translator::translate(Scope scope, const Schedule& plan, const std::vector<int>& outputs) {
  for (const Node* node : plan.nodes) translate_node(scope, *node, plan.used);
  Items results;
  for (const int tensor : outputs) {
    scope.draft.graph().set_origins({scope.subgraph.tensors[tensor].name});
    results.push_back(find(scope, tensor));
  }
  return results;
}

const Subgraph& Translator::subgraph(std::int64_t index) const {
  if (index < 0 || index >= std::ssize(model_.subgraphs)) fail("there is no subgraph ", index);
  return model_.subgraphs[index];
}

Items Translator::call(Draft& draft, std::int64_t index, const Items& arguments) {
  const Subgraph& callee = subgraph(index);
  if (std::ranges::count(callers_, index) > 0) fail("the subgraph ", index, " calls itself");
  if (callers_.size() > kDeepestNesting) unsupported("subgraphs nest more than ", kDeepestNesting, " deep");
  if (callee.inputs.size() != arguments.size()) {
    fail("the subgraph ", index, " must have ", arguments.size(), " inputs, not ", callee.inputs.size());
  }
  Scope scope{draft, callee};
  for (std::size_t i = 0; i < arguments.size(); ++i) scope.items[callee.inputs[i]] = arguments[i];
  const Schedule plan = schedule(model_, callee, {callee.inputs.begin(), callee.inputs.end()}, callee.outputs, true);

  Items results;
  callers_.push_back(index);
  try {
    results = translate(std::move(scope), plan, callee.outputs);
  } catch (const Error&) {
    callers_.pop_back();
    throw;
  }
  callers_.pop_back();
  if (std::ranges::any_of(results, std::logical_not())) throw Blocked();
  return results;
}

void Translator::start_afresh(Draft& draft, std::int64_t index) {
  const Subgraph& callee = subgraph(index);
  for (int tensor = 0; tensor < std::ssize(callee.tensors); ++tensor) {
    if (callee.tensors[tensor].is_variable) variables_.forget(variable_name(callee, tensor), draft);
  }
}

void Translator::initialize(std::int64_t index) {
  if (initializers_.insert(index).second) variables_.initialize([&](Draft& outermost) { call(outermost, index, {}); });
}

std::string Translator::variable_name(const Subgraph& owner, int tensor) const {
  return cat(owner.tensors[tensor].name, " of subgraph ", &owner - model_.subgraphs.data());
}

Item Translator::find(Scope& scope, int index) {
  if (scope.items.contains(index)) return scope.items.at(index);
  const Declared& tensor = scope.subgraph.tensors[index];
  if (tensor.is_variable) {
    expect_supported(tensor);
    return variables_.read(variable_name(scope.subgraph, index), tensor);
  }
  if (!is_weight(tensor)) fail("nothing before it computes the tensor ", quote(tensor.name));
  return scope.items[index] = ops::named_constant(weight(scope.draft.graph(), model_, tensor), tensor.name);
}

void Translator::translate_node(Scope& scope, const Node& node, const std::set<int>& used) {
  const std::string name = name_of(node, scope.subgraph);
  Items results;
  try {
    scope.draft.graph().set_origins({name});
    results = convert(scope, node, used);
  } catch (const Blocked&) {
    results.clear();
  } catch (const Error& error) {
    refusals_.add(name, node.operator_name, error);
  }
  results.resize(node.outputs.size());
  // Where the user has cut the graph at one output of several, the input that stands for it stays.
  for (std::size_t i = 0; i < results.size(); ++i) scope.items.emplace(node.outputs[i], results[i]);
}

Items Translator::convert(Scope& scope, const Node& node, const std::set<int>& used) {
  const Operator& definition = operator_of(node);
  Items inputs;
  for (const int tensor : node.inputs) {
    inputs.push_back(tensor == kAbsent ? Item() : find(scope, tensor));
    if (tensor != kAbsent && !inputs.back()) throw Blocked();
  }
  Call call(*this, scope, node, std::move(inputs));
  Items results = definition.convert(call);
  call.expect_all_read();
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (i < results.size()) {
      results[i] = stored_as(tensor_in(scope.draft, results[i]), call.result(i));
    } else if (used.contains(node.outputs[i])) {
      unsupported("its output ", i, " is not supported");
    }
  }
  return results;
}

}  // namespace kiln::tflite
