// The reference interpreter, called as a compiled model is.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "abi/abi.h"
#include "ir/graph.h"
#include "runtime/output.h"

namespace kiln::cli {

inline constexpr std::string_view kReferenceTarget = "reference";

/// Like runtime::Context::run, with the same checks. But every output has memory of its own, even an aliased one.
std::vector<runtime::Output> run_interpreted(const Graph& graph, std::span<const abi::Tensor> inputs);

}  // namespace kiln::cli
