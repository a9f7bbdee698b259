// Checks the native compiler against the interpreter.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "driver/driver.h"
#include "ir/graph.h"
#include "runtime/context.h"
#include "support/random.h"

namespace kiln {

using Tensors = std::vector<Tensor>;
/// The value of each symbol in the inputs' shapes.
using Sizes = std::map<std::string, std::int64_t>;

/// Floats lie between -2 and 2. Integers are mostly small, but a few have any bits, so they are no use as indices.
Tensor random_tensor(DType dtype, const Ints& shape, Random& random);
Tensors random_inputs(const Graph& graph, const Sizes& sizes = {}, std::uint64_t seed = 0);

/// The project's measure of a right answer. Integers are exact. Floats are within a share, which depends on the type,
/// of the largest expected magnitude, and NaNs and infinities are in the same places.
testing::AssertionResult is_right(const Tensor& actual, const Tensor& expected);

/// Compiles `graph`, writes the artifact and loads it.
std::shared_ptr<const runtime::Model> compile_and_load(const Graph& graph, const CompileOptions& options = {});
/// Runs on copies of `inputs`, since a model may overwrite them.
Tensors run_model(runtime::Context& context, const Tensors& inputs);

/// Compiles `graph` with the schedules of every target and guard pages, and once without those. Calls each artifact
/// with each of `calls` on 1 and on 2 threads. Every call must give the interpreter's outputs, or fail with its
/// message.
testing::AssertionResult matches_interpreter_on(const Graph& graph, const std::vector<Tensors>& calls);

/// The same for one artifact.
testing::AssertionResult matches_interpreter_with(const CompileOptions& options, const Graph& graph,
                                                  const std::vector<Tensors>& calls);

/// The same on random inputs, with a call for each of `sizes`. The interpreter must accept them.
testing::AssertionResult matches_interpreter(const Graph& graph, const std::vector<Sizes>& sizes = {Sizes()});
testing::AssertionResult matches_interpreter(std::string_view text, const std::vector<Sizes>& sizes = {Sizes()});

}  // namespace kiln
