#pragma once

#include "cli/reports.h"

namespace kiln::cli {

/// The host, and then each CUDA and OpenCL device, or why there is none.
std::vector<Device> find_devices();

}  // namespace kiln::cli
