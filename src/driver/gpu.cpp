#include "driver/gpu.h"

#include "codegen/gpu_source.h"
#include "codegen/nvrtc.h"
#include "device/device.h"
#include "support/error.h"

namespace kiln {
namespace {

constexpr int kDefaultArchitecture = 80;

int architecture_at_hand() try { return device::cuda_architecture(); } catch (const Error&) {
  return kDefaultArchitecture;
}

}  // namespace

Target for_device_at_hand(Target target) {
  const bool is_open = target.gpu && target.gpu->api == Gpu::Api::kCuda && target.gpu->architecture == 0;
  return is_open ? find_target(cat(target.name, "+sm_", architecture_at_hand())) : target;
}

artifact::GpuCode compile_gpu_kernels(const std::vector<loop::GpuKernel>& kernels, const Gpu& gpu, Dump& dump) {
  const codegen::GpuSource source = codegen::write_source(kernels, gpu.api);
  artifact::GpuCode code{.is_cuda = gpu.api == Gpu::Api::kCuda,
                         .text = source.text,
                         .architecture = gpu.architecture,
                         .uses_float64 = source.uses_float64,
                         .messages = source.messages};
  for (const loop::GpuKernel& kernel : kernels) code.kernels.push_back(kernel.parameters);
  if (dump) dump.write("kernels", code.is_cuda ? "cu" : "cl", source.text);
  if (!code.is_cuda) return code;

  codegen::CudaCode compiled = codegen::compile_cuda(source.text, gpu.architecture);
  if (dump) dump.write("kernels", "ptx", compiled.ptx);
  if (dump) dump.write("kernels", "log", compiled.log);
  code.text = std::move(compiled.ptx);
  code.binary = std::move(compiled.cubin);
  return code;
}

}  // namespace kiln
