// The reference interpreter, called as a compiled model is.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "abi/abi.h"
#include "ir/graph.h"
#include "runtime/output.h"
#include "runtime/state.h"

namespace kiln::cli {

inline constexpr std::string_view kReferenceTarget = "reference";

/// Like a runtime::Context, with the same checks. But every output has memory of its own, even an aliased one.
class InterpretedContext {
 public:
  /// `graph` must outlive it.
  explicit InterpretedContext(const Graph& graph);
  InterpretedContext(const InterpretedContext&) = delete;

  /// As a caller sees it.
  const artifact::Signature& signature() const { return visible_; }
  runtime::State& state() { return state_; }
  std::vector<runtime::Output> run(std::span<const abi::Tensor> inputs);

 private:
  const Graph& graph_;
  const artifact::Signature whole_;
  const artifact::Signature visible_;
  runtime::State state_;
};

}  // namespace kiln::cli
