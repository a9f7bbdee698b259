#include "runtime/model.h"

#include "support/error.h"

namespace kiln::runtime {

Model::Model(artifact::Artifact artifact)
    : artifact_(std::move(artifact)),
      signature_(without_state(artifact_.signature)),
      variant_(variant_for_host(artifact_)),
      code_(map_code(variant_.code.image)) {
  const std::optional<artifact::GpuCode>& gpu = variant_.code.gpu;
  if (!gpu) return;
  try {
    gpu_program_ = gpu->is_cuda ? device::load_cuda(*gpu) : device::load_opencl(*gpu);
    gpu_weights_ = gpu_program_->allocate(std::ssize(variant_.weights));
    if (!variant_.weights.empty()) gpu_program_->make_queue()->upload(variant_.weights, gpu_weights_.get());
  } catch (const Error& error) {
    throw error.within(cat("cannot run ", quote(artifact_.name), ", whose target is ", quote(variant_.code.target)));
  }
}

}  // namespace kiln::runtime
