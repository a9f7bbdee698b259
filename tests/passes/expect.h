// What tests of passes share.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "passes/rewriter.h"

namespace kiln::passes {

/// Whether `after` is valid, has the signature of `before`, and on seeded inputs gives its outputs or fails as it does.
/// Floats may differ by `tolerance` times the largest of them. Symbols take several values.
testing::AssertionResult equivalent(const Graph& before, const Graph& after, double tolerance = 0);

/// Whether `pass` turns the one text into the other, but for the names of values, and the two are equivalent.
testing::AssertionResult rewrites(Pass pass, std::string_view before, std::string_view after, double tolerance = 0);
testing::AssertionResult leaves(Pass pass, std::string_view text);

/// Seeded values between -2 and 2.
Tensor seeded_tensor(DType dtype, const Ints& shape, unsigned seed);
/// A float32 tensor whose bytes cannot be read without a crash.
Tensor unreadable_tensor(const Ints& shape);

/// The nodes of `graph` that are that primitive and depend on an input.
std::vector<const Node*> on_activations(const Graph& graph, Primitive primitive);

}  // namespace kiln::passes
