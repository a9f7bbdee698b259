#include "support/differential.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "artifact/writer.h"
#include "ir/printer.h"
#include "ops/registry.h"
#include "passes/expand_composites.h"
#include "reference/interpreter.h"
#include "support/error.h"
#include "support/targets.h"

namespace kiln {
namespace {

/// Larger magnitudes are masks and sentinels, which would hide every error beside them.
constexpr double kLargestScale = 1e30;

double tolerance(DType dtype, double scale) {
  switch (dtype) {
    case DType::kBfloat16: return 5e-2 * scale + 1e-6;
    case DType::kFloat16: return 1e-2 * scale + 1e-6;
    case DType::kFloat32: return 1e-4 * scale + 1e-6;
    default: return 1e-9 * scale + 1e-12;
  }
}

bool is_near(double actual, double expected, DType dtype, double scale) {
  if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  return std::abs(actual - expected) <= tolerance(dtype, std::max(scale, std::abs(expected)));
}

std::string element_text(const Tensor& tensor, std::int64_t i) {
  return is_float(tensor.dtype()) ? float_to_string(tensor.float_at(i), tensor.dtype()) : cat(tensor.integer_at(i));
}

struct Outcome {
  Tensors outputs;
  std::optional<std::string> error;
};

Outcome outcome_of(const std::function<Tensors()>& call) {
  try {
    return {call()};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

std::vector<Outcome> interpreted(const Graph& graph, const std::vector<Tensors>& calls) {
  std::vector<Outcome> outcomes;
  for (const Tensors& inputs : calls) outcomes.push_back(outcome_of([&] { return interpret(graph, inputs); }));
  return outcomes;
}

/// Empty if there is none.
std::string difference(const Graph& graph, const Outcome& actual, const Outcome& expected) {
  if (actual.error != expected.error) {
    return cat("expected ", expected.error.value_or("no error"), ", but got ", actual.error.value_or("no error"));
  }
  for (std::size_t i = 0; i < expected.outputs.size(); ++i) {
    const testing::AssertionResult verdict = is_right(actual.outputs.at(i), expected.outputs[i]);
    if (!verdict) return cat("output ", quote(graph.outputs()[i].name), ": ", verdict.message());
  }
  return "";
}

/// The first call on which one artifact differs, and how; or nothing.
std::string first_difference(const Graph& graph, const CompileOptions& options, const std::vector<Tensors>& calls,
                             const std::vector<Outcome>& expected) {
  try {
    const auto model = compile_and_load(graph, options);
    for (const int threads : {1, 2}) {
      runtime::Context context(model, threads);
      for (std::size_t i = 0; i < calls.size(); ++i) {
        const Outcome actual = outcome_of([&] { return run_model(context, calls[i]); });
        if (const std::string found = difference(graph, actual, expected[i]); !found.empty()) {
          return cat("call ", i, " on ", threads, " threads: ", found, "\ninputs: ", join(calls[i], "; "));
        }
      }
    }
    return "";
  } catch (const std::exception& failure) {
    return cat("failed: ", failure.what());
  }
}

testing::AssertionResult every_artifact_gives(const Graph& graph, const std::vector<Tensors>& calls,
                                              const std::vector<Outcome>& expected) {
  // Guard pages keep buffers out of the arena, so one target also goes without them. Which, varies with the graph.
  std::vector<Target> targets = named_targets();
  // Extensions are for products of integers alone.
  const auto is_integer_product = [](const Node* node) {
    return node->is(Primitive::kContract) && is_integer(node->types[0].dtype);
  };
  if (std::ranges::none_of(passes::expand_composites(graph).nodes(), is_integer_product)) {
    std::erase_if(targets, [](const Target& target) { return target.name.find('+') != std::string::npos; });
  }
  std::vector<std::pair<Target, bool>> builds{{targets[to_string(graph).size() % targets.size()], false}};
  for (const Target& target : targets) builds.emplace_back(target, true);
  for (const auto& [target, guard_pages] : builds) {
    const std::string found =
        first_difference(graph, {pipeline_without({}, runnable(target)), guard_pages}, calls, expected);
    if (found.empty()) continue;
    return testing::AssertionFailure() << cat(target.name, guard_pages ? " with guard pages" : "", ", ", found, "\n",
                                              graph);
  }
  return testing::AssertionSuccess();
}

}  // namespace

Tensor random_tensor(DType dtype, const Ints& shape, Random& random) {
  std::vector<std::byte> bytes(product(to_shape(shape)).value() * size_of(dtype));
  for (std::size_t offset = 0; offset < bytes.size(); offset += size_of(dtype)) {
    if (is_float(dtype)) {
      write_float(dtype, &bytes[offset], 2 * random.real());
    } else if (dtype == DType::kBool) {
      write_integer(dtype, &bytes[offset], random.one_in(2));
    } else {
      const std::int64_t small = random.between(is_signed_integer(dtype) ? -9 : 0, 9);
      write_integer(dtype, &bytes[offset], random.one_in(8) ? random.bits() : small);
    }
  }
  return {dtype, shape, std::move(bytes)};
}

Tensors random_inputs(const Graph& graph, const Sizes& sizes, std::uint64_t seed) {
  Random random(seed);
  Tensors inputs;
  for (const auto& [name, value] : graph.inputs()) {
    Ints shape;
    for (const Dim& extent : value.shape()) {
      if (extent.atom() && !sizes.contains(extent.atom()->name)) bug("the test gives no size for ", extent);
      shape.push_back(extent.atom() ? sizes.at(extent.atom()->name) : extent.value());
    }
    inputs.push_back(random_tensor(value.dtype(), shape, random));
  }
  return inputs;
}

testing::AssertionResult is_right(const Tensor& actual, const Tensor& expected) {
  const DType dtype = expected.dtype();
  if (actual.dtype() != dtype || actual.shape() != expected.shape()) {
    return testing::AssertionFailure() << cat("is ", actual.dtype(), actual.shape(), ", not ", dtype, expected.shape());
  }
  if (actual == expected) return testing::AssertionSuccess();
  const std::int64_t size = expected.size();
  double scale = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    if (const double magnitude = std::abs(expected.float_at(i)); magnitude < kLargestScale)
      scale = std::max(scale, magnitude);
  }
  // Bytes are compared, so that a bool must be 0 or 1.
  const auto bytes = [&](const Tensor& tensor, std::int64_t i) {
    return tensor.bytes().subspan(i * size_of(dtype), size_of(dtype));
  };
  Ints wrong;
  for (std::int64_t i = 0; i < size; ++i) {
    const bool right = is_float(dtype) ? is_near(actual.float_at(i), expected.float_at(i), dtype, scale)
                                       : std::ranges::equal(bytes(actual, i), bytes(expected, i));
    if (!right) wrong.push_back(i);
  }
  if (wrong.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << cat(wrong.size(), " elements of ", dtype, expected.shape(), " are wrong; at ",
                                            unflatten(wrong[0], to_shape(expected.shape())), " is ",
                                            element_text(actual, wrong[0]), ", not ", element_text(expected, wrong[0]));
}

std::shared_ptr<const runtime::Model> compile_and_load(const Graph& graph, const CompileOptions& options) {
  const OutputFile file = OutputFile::in_memory("test.kiln");
  artifact::write(compile(graph, options), file);
  return std::make_shared<const runtime::Model>(artifact::read(file.descriptor(), "test.kiln"));
}

Tensors run_model(runtime::Context& context, const Tensors& inputs) {
  std::vector<std::vector<std::byte>> copies;
  std::vector<abi::Tensor> arguments;
  for (const Tensor& input : inputs) {
    std::byte* data = copies.emplace_back(input.bytes().begin(), input.bytes().end()).data();
    arguments.push_back({data, input.shape().data(), std::ssize(input.shape()), static_cast<int>(input.dtype())});
  }
  Tensors outputs;
  for (const runtime::Output& output : context.run(arguments)) {
    const DType dtype = context.model().signature().outputs[outputs.size()].dtype;
    const auto* data = static_cast<const std::byte*>(output.data);
    outputs.emplace_back(dtype, output.shape,
                         std::vector(data, data + product(to_shape(output.shape)).value() * size_of(dtype)));
  }
  return outputs;
}

testing::AssertionResult matches_interpreter_on(const Graph& graph, const std::vector<Tensors>& calls) {
  return every_artifact_gives(graph, calls, interpreted(graph, calls));
}

testing::AssertionResult matches_interpreter_with(const CompileOptions& options, const Graph& graph,
                                                  const std::vector<Tensors>& calls) {
  const std::string found = first_difference(graph, options, calls, interpreted(graph, calls));
  return found.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << cat(found, "\n", graph);
}

testing::AssertionResult matches_interpreter(const Graph& graph, const std::vector<Sizes>& sizes) {
  std::vector<Tensors> calls;
  std::vector<Outcome> expected;
  for (const Sizes& each : sizes) {
    calls.push_back(random_inputs(graph, each, calls.size()));
    // An error is left to fail the test: that both refuse the inputs would show nothing of what it is about.
    expected.push_back({interpret(graph, calls.back())});
  }
  return every_artifact_gives(graph, calls, expected);
}

testing::AssertionResult matches_interpreter(std::string_view text, const std::vector<Sizes>& sizes) {
  return matches_interpreter(ops::parse(text), sizes);
}

}  // namespace kiln
