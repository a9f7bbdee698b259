#include <algorithm>
#include <utility>

#include "abi/abi.h"
#include "device/cuda_graphs.h"
#include "device/device.h"
#include "support/error.h"

namespace kiln::device {
namespace cuda {
namespace {

/// It does not wait for the legacy stream, nor that for it.
constexpr unsigned kNonBlocking = 1;
/// A long loop is submitted in pieces.
constexpr std::size_t kMostPending = 4096;

/// Launches are held back until something needs their results, so that they can go as one graph.
class CudaQueue : public Queue {
 public:
  explicit CudaQueue(const std::vector<Handle>& functions) : functions_(functions) {
    const InContext context;
    driver().create_stream(&stream_, kNonBlocking);
  }
  CudaQueue(const CudaQueue&) = delete;
  ~CudaQueue() override {
    tear_down([this] { driver().destroy_stream(stream_); });
  }

  void launch(std::int64_t kernel, std::span<const std::int64_t> arguments, std::int64_t groups) override {
    pending_.push_back({functions_.at(kernel), static_cast<unsigned>(groups), {arguments.begin(), arguments.end()}});
    if (pending_.size() == kMostPending) lend([](Handle) {});
  }

  void upload(std::span<const std::byte> from, void* to) override {
    wait_after([&] { driver().upload(reinterpret_cast<Pointer>(to), from.data(), from.size(), stream_); });
  }

  void download(const void* from, std::span<std::byte> to) override {
    wait_after([&] { driver().download(to.data(), reinterpret_cast<Pointer>(from), to.size(), stream_); });
  }

  void finish() override {
    wait_after([] {});
  }

  void finish_all() override {
    wait_after([] { driver().synchronize_context(); });
  }

  void lend(const std::function<void(void*)>& use) override {
    const InContext context;
    std::vector<Launch> launches = std::exchange(pending_, {});
    graphs_.submit(launches, pieces_++, stream_);
    use(stream_);
  }

 private:
  void wait_after(const std::function<void()>& work) {
    lend([&](Handle stream) {
      work();
      driver().synchronize(stream);
    });
    pieces_ = 0;
  }

  const std::vector<Handle>& functions_;
  Handle stream_ = nullptr;
  std::vector<Launch> pending_;
  int pieces_ = 0;  // submitted since the last wait
  Graphs graphs_;
};

/// A cubin runs on the later minor versions of its architecture. For a later major one the driver compiles the PTX.
const std::string& image_for_device(const artifact::GpuCode& code) {
  const int own = cuda_architecture();
  if (own < code.architecture)
    unsupported("it was compiled for sm_", code.architecture, ", but the device is sm_", own,
                "; use the target cuda+sm_", own);
  return own / 10 == code.architecture / 10 ? code.binary : code.text;
}

class CudaProgram : public Program {
 public:
  explicit CudaProgram(const artifact::GpuCode& code) : functions_(code.kernels.size()) {
    const InContext context;
    if (functions_.empty()) return;
    Handle module = nullptr;
    driver().load_module(&module, image_for_device(code).c_str());
    module_.reset(module, [](Handle loaded) { tear_down([&] { driver().unload_module(loaded); }); });
    for (std::size_t i = 0; i < functions_.size(); ++i)
      driver().get_function(&functions_[i], module, cat(abi::kGpuKernelPrefix, i).c_str());
  }

  Memory allocate(std::int64_t bytes, std::byte*) const override {
    const InContext context;
    Pointer memory = 0;
    driver().allocate(&memory, std::max<std::int64_t>(bytes, 1));
    return {reinterpret_cast<std::byte*>(memory), [memory](std::byte*) { tear_down([&] { driver().free(memory); }); }};
  }

  std::unique_ptr<Queue> make_queue() const override { return std::make_unique<CudaQueue>(functions_); }

 private:
  std::shared_ptr<void> module_;
  std::vector<Handle> functions_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Program> load_cuda(const artifact::GpuCode& code) { return std::make_unique<cuda::CudaProgram>(code); }

}  // namespace kiln::device
