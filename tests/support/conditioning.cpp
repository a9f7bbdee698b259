#include "support/conditioning.h"

#include <algorithm>

#include "ops/ops.h"
#include "reference/interpreter.h"
#include "runtime/float_mode.h"

namespace kiln {
namespace {

/// How far off a step may be. The narrow floats are computed in float32, so only their last bit can differ.
double relative_error(DType dtype) {
  switch (dtype) {
    case DType::kBfloat16: return 0x1p-7;
    case DType::kFloat16: return 0x1p-10;
    case DType::kFloat32: return 2e-6;
    default: return 1e-12;
  }
}

bool may_round(const Node& node) {
  using enum Function;
  static const std::set<Function> exact{kNeg, kAbs, kFloor, kCeil, kRound, kMin, kMax, kRem, kSelect, kBitcast};
  if (node.types.empty() || !is_float(node.types[0].dtype)) return false;
  if (node.is(kCast))
    return is_float(node.operands[0].dtype()) && size_of(node.types[0].dtype) < size_of(node.operands[0].dtype());
  if (node.is(Primitive::kMap)) return !exact.contains(*node.op->function);
  return (node.is(Primitive::kReduce) || node.is(Primitive::kContract)) && !exact.contains(ops::combiner_of(node));
}

/// Copies a graph, with composites expanded and errors put in.
class Disturber {
 public:
  Disturber(const Graph& graph, double sign) : copy_(graph.sibling()), sign_(sign) {
    Values inputs;
    for (const auto& [name, value] : graph.inputs()) inputs.push_back(copy_.add_input(name, value.type()));
    for (const Value& output : add(graph, inputs)) copy_.add_output("", output);
  }

  const Graph& graph() const { return copy_; }

 private:
  Values add(const Graph& graph, const Values& inputs) {
    std::map<Value, Value> copies;
    for (std::size_t i = 0; i < inputs.size(); ++i) copies[graph.inputs()[i].value] = inputs[i];
    for (const Node* node : graph.nodes()) {
      if (node->is(Primitive::kParameter)) continue;
      Values operands;
      for (const Value& operand : node->operands) operands.push_back(copies.at(operand));
      const Values results = node->op->body ? expand(*node, operands) : add(*node, operands);
      for (int i = 0; i < results.size(); ++i) copies[node->result(i)] = results[i];
    }
    Values outputs;
    for (const Graph::Output& output : graph.outputs()) outputs.push_back(copies.at(output.value));
    return outputs;
  }

  Values expand(const Node& node, const Values& operands) {
    Graph body = copy_.sibling();
    Values inputs;
    for (const Value& operand : operands) inputs.push_back(body.add_input("", operand.type()));
    for (const Value& result : node.op->body(inputs, node.attributes)) body.add_output("", result);
    return add(body, operands);
  }

  Values add(const Node& node, Values operands) {
    if (!may_round(node)) return copy_.add_like(node, operands).results();
    // The error of a sum is in proportion to its terms, not to its result.
    if (!node.is(Primitive::kMap) && is_float(operands.back().dtype())) operands.back() = disturbed(operands.back());
    return {disturbed(copy_.add_like(node, operands).result())};
  }

  /// Each element is made greater or smaller, by one bit of a hash of its position.
  Value disturbed(Value x) {
    const auto random = [&] {
      return ops::constant(copy_, Tensor::of_integers(DType::kInt64, {}, Ints(1, random_.bits())));
    };
    const Value step = random();
    const Value hash = ops::reshape(ops::iota(copy_, product(x.shape())), x.shape()) * step + random();
    const auto factor = [&](double sign) { return ops::scalar_like(x, 1 + sign * relative_error(x.dtype())); };
    return x * ops::where(ops::less(hash, ops::scalar_like(hash, 0)), factor(sign_), factor(-sign_));
  }

  Graph copy_;
  double sign_;
  Random random_{0};
};

}  // namespace

bool is_well_conditioned(const Graph& graph, const Tensors& inputs) {
  const Tensors expected = interpret(graph, inputs);
  const runtime::ScopedFloatMode flushing;
  return std::ranges::all_of(std::array{1, -1}, [&](int sign) {
    return std::ranges::equal(interpret(Disturber(graph, sign).graph(), inputs), expected,
                              [](const Tensor& a, const Tensor& b) -> bool { return is_right(a, b); });
  });
}

}  // namespace kiln
