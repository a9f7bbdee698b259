// From the loop IR to the source of a GPU program. One text serves OpenCL C and CUDA C++, behind a prelude for each.
#pragma once

#include <string>
#include <vector>

#include "loop/program.h"
#include "target/target.h"

namespace kiln::codegen {

struct GpuSource {
  /// abi.h says how its kernels are named and called. Nothing in it comes from a model but numbers.
  std::string text;
  /// What the kernels may report, by number.
  std::vector<std::string> messages;
  bool uses_float64 = false;
};

GpuSource write_source(const std::vector<loop::GpuKernel>& kernels, Gpu::Api api);

/// The types, macros and functions that the kernels use.
std::string prelude_for(Gpu::Api api, bool has_warp_products);

}  // namespace kiln::codegen
