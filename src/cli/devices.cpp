#include "cli/devices.h"

#include "codegen/nvrtc.h"
#include "device/device.h"
#include "runtime/context.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

/// What `attempt` fails with, or nothing.
std::string problem_of(const std::function<void()>& attempt) try {
  attempt();
  return "";
} catch (const Error& error) {
  return error.what();
}

void add(std::vector<Device>& devices, const std::string& target, std::vector<device::Description> (*list)(),
         const std::string& limit) {
  const std::string problem = problem_of([&] {
    for (std::int64_t number = 0; const auto& [name, memory_bytes, is_chosen, own_problem] : list())
      devices.push_back({target, number++, name, memory_bytes, is_chosen, own_problem, limit});
  });
  if (!problem.empty()) devices.push_back({.target = target, .problem = problem, .cannot_compile = limit});
}

}  // namespace

std::vector<Device> find_devices() {
  std::vector<Device> devices{{.target = "host", .is_chosen = true}};
  devices[0].problem =
      problem_of([&] { devices[0].name = cat(find_target("host").name, ", ", runtime::thread_count(0), " CPUs"); });
  add(devices, "cuda", device::cuda_devices, problem_of(codegen::nvrtc_version));
  add(devices, "opencl", device::opencl_devices, "");
  return devices;
}

}  // namespace kiln::cli
