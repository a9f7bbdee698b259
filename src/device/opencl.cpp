// OpenCL 1.2 has handles, and not addresses. So an address here is the number of a buffer, above an offset into it.
#include <algorithm>
#include <mutex>

#include "abi/abi.h"
#include "device/device.h"
#include "device/opencl_library.h"
#include "support/error.h"

namespace kiln::device {
namespace opencl {
namespace {

constexpr int kOffsetBits = 40;

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// Calls a function whose last parameter receives its error.
auto create(const char* action, auto function, auto... arguments) {
  cl_int result = CL_SUCCESS;
  const auto made = function(arguments..., &result);
  check(result, action);
  return made;
}

/// The one of the process, with its buffers.
class Context {
 public:
  struct Place {
    cl_mem buffer;
    cl_long offset;
  };

  static Context& get() {
    static auto* const context = new Context;
    return *context;
  }

  const Device device = chosen_device();
  cl_context handle;

  Memory allocate(std::int64_t bytes, std::byte* backing) {
    const auto largest =
        std::min(device.number<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE), cl_ulong{1} << (kOffsetBits - 1));
    if (static_cast<cl_ulong>(bytes) > largest)
      fail("out of memory: ", bytes, " bytes are needed at once, and the OpenCL device allows ", largest);
    const bool is_backed =
        backing != nullptr && bytes > 0 && (device.number<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
    cl_mem buffer = create("allocate", cl().clCreateBuffer, handle,
                           cl_mem_flags(CL_MEM_READ_WRITE | (is_backed ? CL_MEM_USE_HOST_PTR : 0)),
                           std::max<std::size_t>(bytes, 1), is_backed ? backing : nullptr);
    const std::lock_guard lock(mutex_);
    const std::size_t slot = std::ranges::find(buffers_, nullptr) - buffers_.begin();
    buffers_.resize(std::max(buffers_.size(), slot + 1));
    buffers_[slot] = buffer;
    return {reinterpret_cast<std::byte*>((slot + 1) << kOffsetBits), [this, slot](std::byte*) { release(slot); }};
  }

  Place place_of(std::int64_t address) {
    const std::lock_guard lock(mutex_);
    return {buffers_.at((address >> kOffsetBits) - 1), address & ((cl_long{1} << kOffsetBits) - 1)};
  }

 private:
  Context() {
    if (const std::string problem = device.problem(); !problem.empty())
      unsupported("the OpenCL device ", quote(device.text(CL_DEVICE_NAME)), " cannot be used: ", problem);
    const cl_context_properties platform[] = {
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device.number<cl_platform_id>(CL_DEVICE_PLATFORM)),
        0};
    handle = create("make a context", cl().clCreateContext, platform, 1U, &device.id, nullptr, nullptr);
  }

  void release(std::size_t slot) {
    const std::lock_guard lock(mutex_);
    cl().clReleaseMemObject(buffers_[slot]);
    buffers_[slot] = nullptr;
  }

  std::mutex mutex_;
  std::vector<cl_mem> buffers_;
};

/// It has kernel objects of its own, since those hold their arguments.
class OpenClQueue : public Queue {
 public:
  OpenClQueue(cl_program program, const std::vector<std::string>& parameters) : parameters_(parameters) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const std::string name = cat(abi::kGpuKernelPrefix, i);
      kernels_.emplace_back(create("find a kernel", cl().clCreateKernel, program, name.c_str()), cl().clReleaseKernel);
      std::size_t threads = 0;
      check(cl().clGetKernelWorkGroupInfo(kernels_.back().get(), context_.device.id, CL_KERNEL_WORK_GROUP_SIZE,
                                          sizeof threads, &threads, nullptr),
            "describe a kernel");
      if (threads < abi::kGroupSize)
        unsupported("the OpenCL device runs only ", threads, " threads of ", name, " in a group, not ",
                    abi::kGroupSize);
    }
  }

  void launch(std::int64_t kernel, std::span<const std::int64_t> arguments, std::int64_t groups) override {
    cl_kernel handle = kernels_.at(kernel).get();
    cl_uint position = 0;
    const auto pass = [&](std::size_t size, const void* value) {
      check(cl().clSetKernelArg(handle, position++, size, value), "pass an argument");
    };
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const bool is_address = i == 0 || parameters_[kernel][i - 1] == abi::kAddressParameter;
      const Context::Place place = is_address ? context_.place_of(arguments[i]) : Context::Place{nullptr, arguments[i]};
      if (is_address) pass(sizeof(cl_mem), static_cast<const void*>(&place.buffer));
      pass(sizeof(cl_long), &place.offset);
    }
    const std::size_t local = abi::kGroupSize;
    const std::size_t global = groups * local;
    check(cl().clEnqueueNDRangeKernel(queue_.get(), handle, 1, nullptr, &global, &local, 0, nullptr, nullptr),
          "launch a kernel");
  }

  void upload(std::span<const std::byte> from, void* to) override {
    const auto [buffer, offset] = context_.place_of(reinterpret_cast<std::int64_t>(to));
    check(
        cl().clEnqueueWriteBuffer(queue_.get(), buffer, CL_TRUE, offset, from.size(), from.data(), 0, nullptr, nullptr),
        "copy to the device");
    finish();  // a write may return as soon as its source is free, and another queue may be the next to read
  }

  void download(const void* from, std::span<std::byte> to) override {
    const auto [buffer, offset] = context_.place_of(reinterpret_cast<std::int64_t>(from));
    check(cl().clEnqueueReadBuffer(queue_.get(), buffer, CL_TRUE, offset, to.size(), to.data(), 0, nullptr, nullptr),
          "copy from the device");
  }

  void finish() override { check(cl().clFinish(queue_.get()), "finish its work"); }
  void lend(const std::function<void(void*)>&) override {
    unsupported("only a CUDA device has a stream for other code");
  }

 private:
  Context& context_ = Context::get();
  const std::vector<std::string>& parameters_;
  Owned<cl_command_queue> queue_{create("make a queue", cl().clCreateCommandQueue, context_.handle, context_.device.id,
                                        cl_command_queue_properties{0}),
                                 cl().clReleaseCommandQueue};
  std::vector<Owned<cl_kernel>> kernels_;
};

class OpenClProgram : public Program {
 public:
  explicit OpenClProgram(const artifact::GpuCode& code) : code_(code) {
    const Device& device = Context::get().device;
    if (code.uses_float64 && device.number<cl_device_fp_config>(CL_DEVICE_DOUBLE_FP_CONFIG) == 0)
      unsupported("it computes in float64, which the OpenCL device ", quote(device.text(CL_DEVICE_NAME)), " lacks");
    if (code.kernels.empty()) return;
    const char* text = code.text.c_str();
    program_.reset(create("take a program", cl().clCreateProgramWithSource, Context::get().handle, 1U, &text, nullptr));
    const bool can_round =
        (device.number<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    const std::string options = cat("-cl-std=CL1.2 -w", can_round ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
    const cl_int result = cl().clBuildProgram(program_.get(), 1, &device.id, options.c_str(), nullptr, nullptr);
    if (result == CL_BUILD_PROGRAM_FAILURE)
      unsupported("the OpenCL driver cannot build its kernels:\n", build_log(device));
    check(result, "build a program");
  }

  Memory allocate(std::int64_t bytes, std::byte* backing) const override {
    return Context::get().allocate(bytes, backing);
  }
  std::unique_ptr<Queue> make_queue() const override {
    return std::make_unique<OpenClQueue>(program_.get(), code_.kernels);
  }

 private:
  std::string build_log(const Device& device) const {
    std::size_t size = 0;
    check(cl().clGetProgramBuildInfo(program_.get(), device.id, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size),
          "give its log");
    std::string log(size, '\0');
    check(cl().clGetProgramBuildInfo(program_.get(), device.id, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr),
          "give its log");
    return log.substr(0, log.find('\0'));
  }

  const artifact::GpuCode& code_;
  Owned<cl_program> program_{nullptr, cl().clReleaseProgram};
};

}  // namespace
}  // namespace opencl

std::unique_ptr<Program> load_opencl(const artifact::GpuCode& code) {
  return std::make_unique<opencl::OpenClProgram>(code);
}

}  // namespace kiln::device
