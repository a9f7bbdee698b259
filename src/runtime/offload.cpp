#include "runtime/offload.h"

#include <map>
#include <mutex>
#include <utility>

#include "runtime/inputs.h"
#include "support/error.h"

namespace kiln::runtime {
namespace {

/// CUDA's limit, along one axis of a grid.
constexpr std::int64_t kMostGroups = (std::int64_t{1} << 31) - 1;

std::span<std::byte> bytes_at(void* data, std::int64_t bytes) {
  return {static_cast<std::byte*>(data), static_cast<std::size_t>(bytes)};
}

}  // namespace

/// Memory that is given back may still be in use by kernels that are pending. It can serve later ones, since they run
/// in order, but is freed only between calls. Any thread may give back an output.
class Offload::Pool : public std::enable_shared_from_this<Pool> {
 public:
  Buffer allocate(const device::Program& program, std::int64_t bytes) {
    const std::int64_t capacity = with_headroom(bytes);
    const auto held = std::make_shared<Buffer>(take(capacity));
    if (!*held) *held = program.allocate(capacity);
    return {held->get(), [home = weak_from_this(), held, capacity](std::byte*) {
              if (const auto pool = home.lock()) pool->keep(capacity, std::move(*held));
              held->reset();
            }};
  }

  /// For an output that stays on the device. Its user may drop it while work of theirs that reads it is pending.
  Buffer lend(Buffer buffer) {
    const auto held = std::make_shared<Buffer>(std::move(buffer));
    return {held->get(), [home = weak_from_this(), held](std::byte*) {
              if (const auto pool = home.lock()) {
                const std::lock_guard lock(pool->mutex_);
                pool->returned_.push_back(std::move(*held));
              }
              held->reset();
            }};
  }

  /// Those become spare as they are dropped.
  std::vector<Buffer> take_returned() {
    const std::lock_guard lock(mutex_);
    return std::exchange(returned_, {});
  }

  /// Frees what the last call did not use.
  void trim() {
    const std::lock_guard lock(mutex_);
    older_ = std::exchange(recent_, {});
  }

 private:
  Buffer take(std::int64_t capacity) {
    const std::lock_guard lock(mutex_);
    for (auto* spares : {&recent_, &older_}) {
      if (auto spare = spares->extract(capacity)) return std::move(spare.mapped());
    }
    return {};
  }

  void keep(std::int64_t capacity, Buffer buffer) {
    const std::lock_guard lock(mutex_);
    recent_.emplace(capacity, std::move(buffer));
  }

  std::mutex mutex_;
  std::vector<Buffer> returned_;
  std::multimap<std::int64_t, Buffer> recent_;
  std::multimap<std::int64_t, Buffer> older_;
};

Offload::Offload(const Model& model)
    : model_(model),
      code_(model.variant().code.gpu.value()),
      queue_(model.gpu_program()->make_queue()),
      pool_(std::make_shared<Pool>()),
      failure_(model.gpu_program()->allocate(sizeof(abi::GpuFailure))) {
  const abi::GpuFailure none{};
  upload(std::as_bytes(std::span(&none, 1)), failure_.get());
}

std::vector<Output> Offload::run(std::span<const abi::Tensor> inputs, const Resident& resident, const Code& code) {
  if (const std::vector<Buffer> returned = pool_->take_returned(); !returned.empty()) queue_->finish_all();
  std::vector<Buffer> copies;
  std::vector<abi::Tensor> on_device(inputs.begin(), inputs.end());
  for (abi::Tensor& input : on_device) {
    if (resident.contains(input.data)) continue;
    const std::span bytes = bytes_at(input.data, bytes_of(input));
    upload(bytes, input.data = copies.emplace_back(allocate(std::ssize(bytes))).get());
  }
  std::vector<Output> outputs;
  try {
    outputs = code(on_device);
  } catch (...) {
    queue_->finish();
    throw_what_was_reported();  // which came first
    throw;
  }
  queue_->finish();
  throw_what_was_reported();
  outputs = hand_back(std::move(outputs), inputs, resident);
  copies.clear();
  pool_->trim();
  return outputs;
}

std::vector<Output> Offload::hand_back(std::vector<Output> outputs, std::span<const abi::Tensor> inputs,
                                       const Resident& resident) {
  const artifact::Signature& signature = model_.artifact().signature;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    Output& output = outputs[index];
    const artifact::Port& port = signature.outputs[index];
    const std::int64_t bytes =
        bytes_of({nullptr, output.shape.data(), std::ssize(output.shape), static_cast<int>(port.dtype)});
    if (port.alias) {
      void* given = inputs[*port.alias].data;
      if (!resident.contains(given)) download(output.data, bytes_at(given, bytes));
      output.data = given;
    } else if (resident.empty() || is_state_output(signature, index)) {
      output.owner = to_host(output.data, bytes);
      output.data = output.owner.get();
    } else {
      output.owner = pool_->lend(std::move(output.owner));
    }
  }
  return outputs;
}

std::byte* Offload::arena(std::int64_t bytes) {
  if (bytes > arena_bytes_ || bytes < 0) {
    queue_->finish();
    arena_.reset();
    arena_bytes_ = -1;  // in case there is no room
    arena_ = model_.gpu_program()->allocate(with_headroom(bytes));
    arena_bytes_ = with_headroom(bytes);
  }
  return arena_.get();
}

/// With guard pages nothing is used twice, so that a CPU's pages or compute-sanitizer find an access past an end.
Buffer Offload::allocate(std::int64_t bytes) {
  if (!model_.variant().code.guard_pages) return pool_->allocate(*model_.gpu_program(), bytes);
  const auto held = std::make_shared<std::pair<Buffer, Buffer>>(allocate_guarded(bytes), Buffer());
  held->second = model_.gpu_program()->allocate(bytes, held->first.get());
  return {held->second.get(), [held, pending = std::weak_ptr(queue_)](std::byte*) {
            try {
              if (const auto queue = pending.lock()) queue->finish();
            } catch (const Error&) {
              return;  // the next wait fails too
            }
            held->second.reset();
            held->first.reset();
          }};
}

void Offload::enqueue(std::int64_t kernel, const std::int64_t* arguments, std::int64_t groups) {
  if (groups <= 0) return;
  if (groups > kMostGroups)
    unsupported("a kernel needs ", groups, " groups of threads, which is more than a GPU allows");
  std::vector<std::int64_t> all{reinterpret_cast<std::int64_t>(failure_.get())};
  all.insert(all.end(), arguments, arguments + code_.kernels.at(kernel).size());
  queue_->launch(kernel, all, groups);
  may_have_failed_ = !code_.messages.empty();
}

void Offload::upload(std::span<const std::byte> from, void* to) {
  if (!from.empty()) queue_->upload(from, to);
}

void Offload::download(const void* from, std::span<std::byte> to) {
  throw_what_was_reported();
  if (!to.empty()) queue_->download(from, to);
}

Buffer Offload::to_host(const void* data, std::int64_t bytes) {
  Buffer copy = allocate_heap(bytes);
  download(data, bytes_at(copy.get(), bytes));
  return copy;
}

void Offload::throw_what_was_reported() {
  if (!std::exchange(may_have_failed_, false)) return;
  abi::GpuFailure failure{};
  queue_->download(failure_.get(), bytes_at(&failure, sizeof failure));
  if (failure.message == 0) return;
  const abi::GpuFailure none{};
  upload(std::as_bytes(std::span(&none, 1)), failure_.get());
  fail(abi::filled_in(code_.messages.at(failure.message - 1), failure.values));
}

void Offload::run_routine(std::string_view name, std::span<const abi::Tensor> operands, std::span<abi::Tensor> results,
                          const routines::Allocate& allocate_result) {
  std::vector<Buffer> memory;
  std::vector<abi::Tensor> copies(operands.begin(), operands.end());
  for (abi::Tensor& operand : copies)
    operand.data = memory.emplace_back(to_host(operand.data, bytes_of(operand))).get();
  routines::run(name, copies, results,
                [&](std::int64_t bytes) { return memory.emplace_back(allocate_heap(bytes)).get(); });
  for (abi::Tensor& result : results) {
    const std::span bytes = bytes_at(result.data, bytes_of(result));
    upload(bytes, result.data = allocate_result(std::ssize(bytes)));
  }
}

}  // namespace kiln::runtime
