// What a model remembers from one call to the next.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "abi/abi.h"
#include "artifact/contents.h"
#include "runtime/store.h"

namespace kiln::runtime {

/// The values of a signature's states. It stands between a caller, who sees the other ports, and code, which sees all.
class State {
 public:
  using Tensors = std::span<const abi::Tensor>;
  using Code = std::function<std::vector<Output>(Tensors)>;

  /// `signature` must outlive it.
  State(const artifact::Signature& signature, bool guard_pages) : signature_(signature), guard_pages_(guard_pages) {}

  /// Calls `code` on the caller's checked `inputs` and the state, keeps the next state, and gives the other outputs.
  /// If `code` throws, the state stays as it was, but for what `code` has overwritten.
  std::vector<Output> step(Tensors inputs, const Code& code);
  /// abi::Services::reserve, during a step.
  std::int64_t reserve(std::int64_t input, std::int64_t length);
  /// The next step starts from zeros.
  void reset() {
    stores_.clear();
    steps_ = 0;
  }
  /// Since the last reset or load.
  std::int64_t steps() const { return steps_; }

  /// Checks `all`, which has a tensor for each input of the signature. Copies the state from it, and gives the rest.
  std::vector<abi::Tensor> load(Tensors all);
  /// The reverse, after a step: puts copies of the state among its `outputs`.
  std::vector<Output> save(std::vector<Output> outputs) const;

 private:
  const artifact::Signature& signature_;
  const bool guard_pages_;
  std::int64_t steps_ = 0;
  std::vector<Store> stores_;        // one for each state, or none before the first step
  std::vector<abi::Tensor> inputs_;  // of the step in progress
};

}  // namespace kiln::runtime
