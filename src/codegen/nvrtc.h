// From CUDA source to what the driver loads. NVIDIA's compiler is loaded only for this, and needs no GPU.
#pragma once

#include <string>

namespace kiln::codegen {

struct CudaCode {
  /// For the architecture that was asked for.
  std::string cubin;
  /// For later ones, whose driver compiles it.
  std::string ptx;
  /// The assembler's account of each kernel's registers and spills.
  std::string log;
};

/// `architecture` is 80 for sm_80.
CudaCode compile_cuda(const std::string& source, int architecture);
/// "13.0". Fails, saying how to install it, if it cannot be loaded.
std::string nvrtc_version();

}  // namespace kiln::codegen
