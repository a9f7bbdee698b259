#include "runtime/context.h"

#include <algorithm>
#include <cstring>

#include "runtime/call.h"
#include "runtime/cpu_count.h"
#include "runtime/inputs.h"
#include "runtime/pool.h"
#include "runtime/shares.h"
#include "support/error.h"

namespace kiln::runtime {
namespace {

/// The results of collectives are buffers of their own, and come in about this many sizes.
constexpr std::size_t kSparesForCollectives = 32;

std::size_t spares_for(const artifact::Signature& signature) {
  return signature.outputs.size() + (has_peers(signature) ? kSparesForCollectives : 0);
}

}  // namespace

int thread_count(std::int64_t threads) {
  if (threads < 0 || threads > kMaxThreads)
    fail("cannot run on ", threads, " threads; the range is 1 to ", kMaxThreads);
  return threads == 0 ? std::min(available_cpus(), kMaxThreads) : static_cast<int>(threads);
}

Context::Context(std::shared_ptr<const Model> model, std::int64_t threads)
    : model_(std::move(model)),
      workspace_(thread_count(threads), model_->variant().code.guard_pages, spares_for(model_->artifact().signature)),
      state_(model_->artifact().signature, model_->variant().code.guard_pages) {
  expect_own(model_->signature());
  if (model_->gpu_program() != nullptr) gpu_ = std::make_unique<Offload>(*model_);
}

std::int64_t Context::workspace_bytes() const {
  const artifact::Footprint least = model_->variant().code.footprint.value_or(artifact::Footprint());
  return workspace_.bytes_needed(least.arena_bytes, least.scratch_bytes);
}

void Context::use_workspace(std::span<std::byte> memory) {
  if (gpu_ || model_->variant().code.guard_pages)
    unsupported("a model for a GPU, or with guard pages, cannot use the caller's workspace");
  const std::optional<artifact::Footprint>& footprint = model_->variant().code.footprint;
  if (memory.data() != nullptr && footprint && footprint->is_fixed && std::ssize(memory) < workspace_bytes())
    fail("the workspace has ", memory.size(), " bytes, and a run needs ", workspace_bytes());
  workspace_.borrow(memory);
}

std::vector<Output> Context::run(std::span<const abi::Tensor> inputs, Trace* trace, const Resident& resident) {
  const auto check_and_run = [&] {
    check_inputs(model_->signature(), inputs);
    return model_->variant().code.guard_pages && !gpu_ ? run_on_guarded_copies(inputs, trace)
                                                       : step(inputs, trace, resident);
  };
  if (!has_peers(model_->signature())) return check_and_run();
  std::vector<Output> outputs;
  Ranks::world().reporting_failure([&] { outputs = check_and_run(); });
  return outputs;
}

std::vector<Output> Context::step(std::span<const abi::Tensor> inputs, Trace* trace, const Resident& resident) {
  const artifact::Signature& signature = model_->artifact().signature;
  const auto code = [&](std::span<const abi::Tensor> all) {
    const auto call_with = [&](std::span<const abi::Tensor> given, routines::Peers* peers) {
      return call(*model_, given, {workspace_, state_, trace, peers, gpu_.get()});
    };
    if (gpu_)
      return gpu_->run(all, resident, [&](std::span<const abi::Tensor> moved) { return call_with(moved, nullptr); });
    if (!has_peers(signature)) return call_with(all, nullptr);
    std::vector<Output> outputs;
    Ranks::world().together(claims_of(signature, all, state_.steps()), [&](routines::Peers& peers) {
      expect_same_copies(signature, all, peers);
      outputs = call_with(all, &peers);
    });
    return outputs;
  };
  return signature.states.empty() ? code(inputs) : state_.step(inputs, code);
}

std::vector<Output> Context::run_on_guarded_copies(std::span<const abi::Tensor> inputs, Trace* trace) {
  const auto copy = [](const abi::Tensor& from, void* to) {
    std::copy_n(static_cast<const std::byte*>(from.data), bytes_of(from), static_cast<std::byte*>(to));
    return to;
  };
  std::vector<Buffer> buffers;
  std::vector<abi::Tensor> copies(inputs.begin(), inputs.end());
  for (abi::Tensor& input : copies)
    input.data = copy(input, buffers.emplace_back(allocate_guarded(bytes_of(input))).get());

  std::vector<Output> outputs = step(copies, trace);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const std::int64_t bytes = bytes_of(inputs[index]);
    if (bytes == 0 || is_overwritten(model_->signature(), index)) continue;
    if (std::memcmp(copies[index].data, inputs[index].data, bytes) != 0) {
      bug("the model's code wrote to input ", quote(model_->signature().inputs[index].name));
    }
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (const auto alias = model_->signature().outputs[index].alias) {
      outputs[index].data = copy(copies[*alias], inputs[*alias].data);
    }
  }
  return outputs;
}

}  // namespace kiln::runtime
