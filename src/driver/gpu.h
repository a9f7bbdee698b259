// What compiling for a GPU adds.
#pragma once

#include "artifact/contents.h"
#include "driver/dump.h"
#include "loop/program.h"
#include "target/target.h"

namespace kiln {

/// A CUDA target that names no architecture gets that of this machine's device, or sm_80 if there is none.
Target for_device_at_hand(Target target);

artifact::GpuCode compile_gpu_kernels(const std::vector<loop::GpuKernel>& kernels, const Gpu& gpu, Dump& dump);

}  // namespace kiln
