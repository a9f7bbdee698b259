// How many threads it pays to run.
#pragma once

#include <optional>
#include <string>

namespace kiln::runtime {

/// The CPUs in this thread's affinity mask, or fewer if a control group's quota would throttle that many. The
/// ranks that mpirun has started on this machine share its CPUs.
int available_cpus();

/// The whole CPUs, at least one, that the tightest quota on this process allows. `root` goes before /proc and /sys.
std::optional<int> cpu_quota(const std::string& root = "");

}  // namespace kiln::runtime
