#include "device/opencl_library.h"

#include <algorithm>
#include <cstdlib>

#include "abi/abi.h"
#include "device/device.h"
#include "support/error.h"

namespace kiln::device {
namespace opencl {
namespace {

/// What a loader answers if no driver is installed.
constexpr cl_int kNoPlatform = -1001;

std::vector<Device> all_devices() {
  cl_uint count = 0;
  if (const cl_int result = cl().clGetPlatformIDs(0, nullptr, &count); result != kNoPlatform)
    check(result, "list its drivers");
  if (count == 0) unsupported("no OpenCL driver is installed; Debian's pocl-opencl-icd is one for the CPU");
  std::vector<cl_platform_id> platforms(count);
  check(cl().clGetPlatformIDs(count, platforms.data(), nullptr), "list its drivers");
  std::vector<Device> devices;
  for (cl_platform_id platform : platforms) {
    // A driver whose hardware is absent or broken does not hide the others.
    if (cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0) continue;
    std::vector<cl_device_id> ids(count);
    check(cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr), "list its devices");
    for (cl_device_id id : ids) devices.push_back({id});
  }
  if (devices.empty()) unsupported("OpenCL's drivers find no device");
  return devices;
}

Device choose(const std::vector<Device>& devices) {
  if (const char* wanted = std::getenv("KILN_OPENCL_DEVICE"); wanted != nullptr && *wanted != '\0') {
    for (std::size_t i = 0; i < devices.size(); ++i) {
      if (to_string(i) == wanted) return devices[i];
    }
    fail("KILN_OPENCL_DEVICE is ", quote(wanted), ", but the devices have the numbers 0 to ", devices.size() - 1,
         "; without it, `kiln devices` lists them");
  }
  return std::ranges::min(devices, {}, [](const Device& device) {
    return std::pair(!device.problem().empty(),
                     (device.number<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) == 0);
  });
}

}  // namespace

const Library& cl() {
  // Memory may be freed after static objects are gone.
  static const auto* const loaded = new Library;
  return *loaded;
}

void check(cl_int result, const char* action) {
  if (result == CL_SUCCESS) return;
  if (result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY)
    fail("OpenCL cannot ", action, ": out of memory");
  unsupported("OpenCL cannot ", action, ": ",
              result == CL_OUT_OF_RESOURCES ? "the device is out of resources" : cat("error ", result));
}

std::string Device::text(cl_device_info what) const {
  std::size_t size = 0;
  check(cl().clGetDeviceInfo(id, what, 0, nullptr, &size), "describe a device");
  std::string value(size, '\0');
  check(cl().clGetDeviceInfo(id, what, size, value.data(), nullptr), "describe a device");
  return value.substr(0, value.find('\0'));
}

std::string Device::problem() const {
  if (number<cl_bool>(CL_DEVICE_AVAILABLE) == CL_FALSE) return "it is not available";
  if (number<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) return "its driver has no compiler";
  if (text(CL_DEVICE_VERSION) < "OpenCL 1.2") return "it is older than OpenCL 1.2";
  if (text(CL_DEVICE_PROFILE) != "FULL_PROFILE" &&
      text(CL_DEVICE_EXTENSIONS).find("cles_khr_int64") == std::string::npos)
    return "it has no 64-bit integers";
  if (number<cl_bool>(CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) return "it is big-endian";
  if (number<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE) < abi::kGroupSize)
    return cat("its groups have fewer than ", abi::kGroupSize, " threads");
  if (number<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) < abi::kSharedBytes)
    return cat("it has under ", abi::kSharedBytes, " bytes of local memory");
  return "";
}

Device chosen_device() { return choose(all_devices()); }

}  // namespace opencl

std::vector<Description> opencl_devices() {
  const std::vector<opencl::Device> all = opencl::all_devices();
  const opencl::Device chosen = opencl::choose(all);
  std::vector<Description> devices;
  for (const opencl::Device& device : all) {
    devices.push_back({device.text(CL_DEVICE_NAME),
                       static_cast<std::int64_t>(device.number<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE)),
                       device.id == chosen.id, device.problem()});
  }
  return devices;
}

}  // namespace kiln::device
