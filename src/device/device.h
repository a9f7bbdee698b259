// What the runtime needs of a GPU. All that differs between CUDA and OpenCL is behind these two classes.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "artifact/contents.h"

namespace kiln::device {

/// Memory of the device, by an address that only offsets can be added to. It may outlive what made it, but not be freed
/// while work that uses it is pending.
using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Work that is done in order. It serves one thread at a time.
class Queue {
 public:
  virtual ~Queue() = default;

  /// `arguments` has one for each of the kernel's parameters, the address for failures first.
  virtual void launch(std::int64_t kernel, std::span<const std::int64_t> arguments, std::int64_t groups) = 0;
  /// Both return when they and all before them are done.
  virtual void upload(std::span<const std::byte> from, void* to) = 0;
  virtual void download(const void* from, std::span<std::byte> to) = 0;
  virtual void finish() = 0;
  /// Waits for the work of other libraries on the device too. Only CUDA shares memory with those.
  virtual void finish_all() { finish(); }
  /// Lets other code add work after what is there, given a CUstream with its context current.
  virtual void lend(const std::function<void(void* stream)>& use) = 0;
};

/// The kernels of a model, on a device. Any thread may use it.
class Program {
 public:
  virtual ~Program() = default;

  /// A device that is a CPU uses `backing`, if that is given.
  virtual Memory allocate(std::int64_t bytes, std::byte* backing = nullptr) const = 0;
  /// It must not outlive this.
  virtual std::unique_ptr<Queue> make_queue() const = 0;
};

/// Each fails, with the cause, if there is no device that can run `code`, which must outlive the result.
std::unique_ptr<Program> load_cuda(const artifact::GpuCode& code);
std::unique_ptr<Program> load_opencl(const artifact::GpuCode& code);

struct Description {
  std::string name;
  std::int64_t memory_bytes;
  /// Whether it is the one that models run on.
  bool is_chosen;
  /// Why it is not usable, or nothing.
  std::string problem;
};

/// Each fails, with the cause, if there is none.
std::vector<Description> cuda_devices();
std::vector<Description> opencl_devices();

/// Of the chosen CUDA device, as in 90 for sm_90. Fails if there is none.
int cuda_architecture();

}  // namespace kiln::device
