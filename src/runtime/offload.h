// A context's side of a GPU.
//
// The entry point still runs on the CPU, with addresses of the device. It waits for that only to read a condition or a
// size, for a routine, and at the end.
#pragma once

#include <functional>
#include <set>

#include "abi/abi.h"
#include "routines/routines.h"
#include "runtime/model.h"
#include "runtime/output.h"

namespace kiln::runtime {

/// The data of those inputs that the caller has on the device. If there are any, the outputs stay there too.
using Resident = std::set<const void*>;

class Offload {
 public:
  using Code = std::function<std::vector<Output>(std::span<const abi::Tensor>)>;

  /// `model` must outlive it.
  explicit Offload(const Model& model);

  /// Calls `code` with all the model's inputs on the device, and gives its outputs.
  std::vector<Output> run(std::span<const abi::Tensor> inputs, const Resident& resident, const Code& code);

  // For the services of a call.
  std::byte* arena(std::int64_t bytes);
  Buffer allocate(std::int64_t bytes);
  void enqueue(std::int64_t kernel, const std::int64_t* arguments, std::int64_t groups);
  /// Fails if a kernel has reported anything.
  void download(const void* from, std::span<std::byte> to);
  /// On the CPU, with copies of its operands and its results.
  void run_routine(std::string_view name, std::span<const abi::Tensor> operands, std::span<abi::Tensor> results,
                   const routines::Allocate& allocate_result);

  device::Queue& queue() { return *queue_; }

 private:
  class Pool;

  void upload(std::span<const std::byte> from, void* to);
  Buffer to_host(const void* data, std::int64_t bytes);
  void throw_what_was_reported();
  std::vector<Output> hand_back(std::vector<Output> outputs, std::span<const abi::Tensor> inputs,
                                const Resident& resident);

  const Model& model_;
  const artifact::GpuCode& code_;
  std::shared_ptr<device::Queue> queue_;
  std::shared_ptr<Pool> pool_;
  Buffer arena_;
  std::int64_t arena_bytes_ = -1;
  /// An abi::GpuFailure, and whether a kernel has been launched since it was last read.
  Buffer failure_;
  bool may_have_failed_ = false;
};

}  // namespace kiln::runtime
