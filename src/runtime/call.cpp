#include "runtime/call.h"

#include <atomic>
#include <cstring>
#include <exception>
#include <mutex>
#include <unordered_map>

#include "plugins/regions.h"
#include "routines/routines.h"
#include "runtime/float_mode.h"
#include "runtime/math.h"
#include "runtime/pool.h"
#include "support/error.h"

namespace kiln::runtime {
namespace {

/// The runtime's state behind abi::Call. Its public methods are the services, and report failure by throwing.
class Call : public abi::Call {
 public:
  Call(const abi::Services& services, const Model& model, const abi::Tensor* inputs, const Resources& resources)
      : abi::Call{&services, model.weights(), inputs, 0},
        ports_(model.artifact().signature.outputs),
        workspace_(resources.workspace),
        state_(resources.state),
        team_(workspace_.threads()),
        outputs_(ports_.size()),
        trace_(resources.trace),
        peers_(resources.peers),
        gpu_(resources.gpu) {}

  void launch(abi::Kernel kernel, const std::int64_t* arguments, std::int64_t tasks, std::int64_t scratch_bytes) {
    if (tasks <= 0 || failed != 0) return;
    const Job job{kernel, this, arguments, tasks, workspace_.scratch(scratch_bytes), scratch_bytes};
    if (trace_ == nullptr) return team_.run(job);
    TimedLaunch& timed = trace_->emplace_back();
    std::memcpy(&timed.work, arguments, sizeof timed.work);
    timed.start = std::chrono::steady_clock::now();
    team_.run(job);
    timed.end = std::chrono::steady_clock::now();
  }

  void* arena(std::int64_t bytes) { return gpu_ != nullptr ? gpu_->arena(bytes) : workspace_.arena(bytes); }

  void* allocate(std::int64_t bytes) {
    Buffer buffer = gpu_ != nullptr ? gpu_->allocate(bytes) : workspace_.allocate(bytes);
    void* memory = buffer.get();
    const std::lock_guard lock(mutex_);
    allocations_.emplace(memory, std::move(buffer));
    return memory;
  }

  void release(void* memory) {
    if (memory != nullptr) take(memory);
  }

  void set_output(std::int64_t index, void* data, const std::int64_t* shape) {
    const artifact::Port& port = ports_.at(index);
    if (port.alias && data != inputs[*port.alias].data) bug("output ", quote(port.name), " is not in its input");
    outputs_[index] = {data, {shape, shape + port.shape.size()}, port.alias ? nullptr : take(data)};
    ++outputs_set_;
  }

  void refuse(const char* message, const std::int64_t* values) { fail(abi::filled_in(message, values)); }

  void external(const char* name, const abi::Tensor* operands, std::int64_t operand_count, abi::Tensor* results,
                std::int64_t result_count) {
    const std::span given(operands, operand_count);
    const std::span wanted(results, result_count);
    const routines::Allocate room = [this](std::int64_t bytes) { return allocate(bytes); };
    gpu_ != nullptr ? gpu_->run_routine(name, given, wanted, room) : routines::run(name, given, wanted, room, peers_);
  }

  void enqueue(std::int64_t kernel, const std::int64_t* arguments, std::int64_t groups) {
    gpu_->enqueue(kernel, arguments, groups);
  }

  std::int64_t read(const void* address, std::int64_t bytes) {
    std::int64_t value = 0;
    gpu_->download(address, std::as_writable_bytes(std::span(&value, 1)).first(bytes));
    return value;
  }

  void delegate(const char* text, const std::int64_t* words, void* const* buffers) {
    const plugins::Region region(text, words, buffers);
    gpu_ != nullptr ? gpu_->queue().lend([&](void* stream) { region.run(stream); }) : region.run(nullptr);
  }

  std::int64_t reserve(std::int64_t input, std::int64_t length) { return state_.reserve(input, length); }

  /// Keeps the exception that is being handled, if it is the first.
  void record_failure() {
    if (std::atomic_ref(failed).exchange(1) == 0) failure_ = std::current_exception();
  }

  std::vector<Output> finish() {
    if (failure_) std::rethrow_exception(failure_);
    if (outputs_set_ != ports_.size()) bug("the model's code gave ", outputs_set_, " of ", ports_.size(), " outputs");
    return std::move(outputs_);
  }

 private:
  Buffer take(void* memory) {
    const std::lock_guard lock(mutex_);
    auto node = allocations_.extract(memory);
    if (!node) bug("the model's code gave up memory that it does not own");
    return std::move(node.mapped());
  }

  const std::vector<artifact::Port>& ports_;
  Workspace& workspace_;
  State& state_;
  Team team_;
  std::vector<Output> outputs_;
  Trace* trace_;
  routines::Peers* peers_;
  Offload* gpu_;
  std::size_t outputs_set_ = 0;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::unordered_map<void*, Buffer> allocations_;
};

/// A method of Call as a service. Generated code has no unwind tables, so no exception may reach it.
template <auto method, typename Result, typename... Arguments>
Result service(abi::Call* call, Arguments... arguments) noexcept {
  auto* self = static_cast<Call*>(call);
  try {
    return (self->*method)(arguments...);
  } catch (...) {
    self->record_failure();
    return Result();
  }
}

constexpr abi::Services kServices{
    .launch = service<&Call::launch>,
    .arena = service<&Call::arena>,
    .allocate = service<&Call::allocate>,
    .release = service<&Call::release>,
    .set_output = service<&Call::set_output>,
    .fail = service<&Call::refuse>,
    .external = service<&Call::external>,
    .math = math,
    .reserve = service<&Call::reserve>,
    .enqueue = service<&Call::enqueue>,
    .read = service<&Call::read>,
    .delegate = service<&Call::delegate>,
};

}  // namespace

std::vector<Output> call(const Model& model, std::span<const abi::Tensor> inputs, const Resources& resources) {
  Call call(kServices, model, inputs.data(), resources);
  const ScopedFloatMode mode;
  model.entry()(&call);
  return call.finish();
}

}  // namespace kiln::runtime
