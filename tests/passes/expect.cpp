#include "passes/expect.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>

#include "ir/printer.h"
#include "ir/verifier.h"
#include "ops/registry.h"
#include "reference/interpreter.h"
#include "support/error.h"
#include "support/random.h"

namespace kiln::passes {
namespace {

std::string signature_text(const Graph& graph) {
  std::string text;
  for (const auto& [name, value] : graph.inputs()) text += cat(name, ": ", value.type(), "\n");
  for (const auto& [name, value, alias] : graph.outputs()) text += cat(name, value.type(), alias.value_or(-1), "\n");
  return text;
}

/// The first symbol is `size`, and each further one is greater by `gap`.
std::vector<Tensor> random_inputs(const Graph& graph, std::int64_t size, std::int64_t gap) {
  std::map<Dim, std::int64_t, DimOrder> symbols;
  std::vector<Tensor> inputs;
  for (const auto& [name, value] : graph.inputs()) {
    Ints shape;
    for (const Dim& dim : value.shape()) {
      shape.push_back(dim.is_constant() ? dim.value()
                                        : symbols.emplace(dim, size + gap * symbols.size()).first->second);
    }
    inputs.push_back(seeded_tensor(value.dtype(), shape, 10 * size + inputs.size()));
  }
  return inputs;
}

struct Outcome {
  std::vector<Tensor> outputs;
  std::string error;
};

Outcome run(const Graph& graph, const std::vector<Tensor>& inputs) {
  try {
    return {interpret(graph, inputs)};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

bool close(const Tensor& a, const Tensor& b, double tolerance) {
  if (!is_float(a.dtype()) || a.shape() != b.shape()) return a == b;
  double largest = 0;
  for (std::int64_t i = 0; i < a.size(); ++i) {
    if (std::isfinite(a.float_at(i))) largest = std::max(largest, std::abs(a.float_at(i)));
  }
  for (std::int64_t i = 0; i < a.size(); ++i) {
    const double x = a.float_at(i);
    const double y = b.float_at(i);
    if (x != y && !(std::isnan(x) && std::isnan(y)) && !(std::abs(x - y) <= tolerance * largest)) return false;
  }
  return true;
}

}  // namespace

testing::AssertionResult equivalent(const Graph& before, const Graph& after, double tolerance) {
  verify(after);
  const auto failure = [&] { return testing::AssertionFailure() << to_string(before) << to_string(after); };
  if (signature_text(before) != signature_text(after)) return failure() << "the signatures differ";
  bool ran = false;
  for (const auto& [size, gap] : {std::pair(0, 0), {1, 0}, {1, 2}, {3, 0}, {5, 1}}) {
    const std::vector<Tensor> inputs = random_inputs(before, size, gap);
    const auto [expected, expected_error] = run(before, inputs);
    const auto [actual, error] = run(after, inputs);
    if (error != expected_error)
      return failure() << "the error is " << quote(error) << ", not " << quote(expected_error);
    ran = ran || error.empty();
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (close(expected[i], actual[i], tolerance)) continue;
      return failure() << "output " << i << " is " << to_string(actual[i]) << ", not " << to_string(expected[i]);
    }
  }
  return ran ? testing::AssertionSuccess() : failure() << "every run fails";
}

testing::AssertionResult rewrites(Pass pass, std::string_view before, std::string_view after, double tolerance) {
  const Graph source = ops::parse(before);
  const Graph result = pass(source);
  const std::string expected = to_string(ops::parse(after));
  if (to_string(result) != expected) {
    return testing::AssertionFailure() << "expected\n" << expected << "but got\n" << to_string(result);
  }
  return before == after ? testing::AssertionSuccess() : equivalent(source, result, tolerance);
}

testing::AssertionResult leaves(Pass pass, std::string_view text) { return rewrites(pass, text, text); }

Tensor seeded_tensor(DType dtype, const Ints& shape, unsigned seed) {
  Random random(seed);
  std::vector<double> values(product(to_shape(shape)).value());
  for (double& value : values) value = dtype == DType::kBool ? random.one_in(2) : 2 * random.real();
  return Tensor::of_floats(dtype, shape, values);
}

Tensor unreadable_tensor(const Ints& shape) {
  const std::size_t size = product(to_shape(shape)).value() * sizeof(float);
  const std::shared_ptr<void> pages(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                                    [size](void* start) { munmap(start, size); });
  return {DType::kFloat32, shape, {static_cast<const std::byte*>(pages.get()), size}, pages};
}

std::vector<const Node*> on_activations(const Graph& graph, Primitive primitive) {
  std::vector<bool> active;
  std::vector<const Node*> found;
  for (const Node* node : graph.nodes()) {
    active.push_back(node->is(Primitive::kParameter) ||
                     std::ranges::any_of(node->operands, [&](Value operand) { return active[operand->id]; }));
    if (active.back() && node->is(primitive)) found.push_back(node);
  }
  return found;
}

}  // namespace kiln::passes
