// Running a model.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "abi/abi.h"
#include "runtime/model.h"
#include "runtime/offload.h"
#include "runtime/output.h"
#include "runtime/state.h"
#include "runtime/trace.h"
#include "runtime/workspace.h"

namespace kiln::runtime {

/// The number of threads that a request for `threads` gets, where 0 asks for one for each available CPU.
int thread_count(std::int64_t threads);

/// What one thread at a time needs to run a model. It is cheap to make, and takes its memory at the first call.
class Context {
 public:
  /// `threads` is as for `thread_count`, and includes the caller.
  Context(std::shared_ptr<const Model> model, std::int64_t threads);

  const Model& model() const { return *model_; }
  int threads() const { return workspace_.threads(); }
  State& state() { return state_; }
  /// Null unless the model runs on a GPU.
  Offload* gpu() { return gpu_.get(); }

  /// Enough for the runs so far, and for all if the model has no open size.
  std::int64_t workspace_bytes() const;
  /// Keeps intermediate values in the caller's `memory`, or again in its own if the address is null.
  void use_workspace(std::span<std::byte> memory);

  /// Checks `inputs`, which are in the signature's order, and runs the model. An input to which an output is aliased
  /// is overwritten, even by a call that then fails; the others are only read. Launches are added to `trace`.
  /// Every rank of a sharded model makes the same calls, and one that fails on any rank fails on all.
  std::vector<Output> run(std::span<const abi::Tensor> inputs, Trace* trace = nullptr, const Resident& resident = {});

 private:
  std::vector<Output> step(std::span<const abi::Tensor> inputs, Trace* trace, const Resident& resident = {});
  std::vector<Output> run_on_guarded_copies(std::span<const abi::Tensor> inputs, Trace* trace);

  std::shared_ptr<const Model> model_;
  Workspace workspace_;
  State state_;
  std::unique_ptr<Offload> gpu_;
};

}  // namespace kiln::runtime
